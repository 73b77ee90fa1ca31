//! One copy runs. A later one hands its argument to the first, and ends.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use crate::Outcome;
use crate::request::{Request, Requests};
use crate::settings::Folder;

/// How long the first copy may take between locking and listening.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Instance {
    /// The system releases it however the process ends.
    lock: File,
    listener: UnixListener,
}

/// Gives `None` if another copy took the argument.
pub(crate) fn claim(folder: &Folder, argument: &str) -> Outcome<Option<Instance>> {
    let (lock, socket) = (File::create(folder.join("lock"))?, folder.join("socket"));
    let began = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => {
                let _ = std::fs::remove_file(&socket);
                let listener = UnixListener::bind(&socket).map_err(|it| format!("{}: {it}", socket.display()))?;
                return Ok(Some(Instance { lock, listener }));
            }
            Err(TryLockError::Error(cause)) => return Err(cause.into()),
            Err(TryLockError::WouldBlock) => {}
        }
        match UnixStream::connect(&socket).and_then(|mut first| first.write_all(argument.as_bytes())) {
            Ok(()) => return Ok(None),
            Err(cause) if began.elapsed() > PATIENCE => {
                return Err(format!("another copy is running, and does not answer: {cause}").into());
            }
            Err(_) => std::thread::sleep(Duration::from_millis(50)),
        }
    }
}

impl Instance {
    pub(crate) fn listen(self, requests: Requests) {
        std::thread::spawn(move || {
            let _held = self.lock;
            for argument in self.listener.incoming().flat_map(|later| read(later?)) {
                if let Some(request) = Request::parse(&argument) {
                    requests.send(request);
                }
            }
        });
    }
}

fn read(mut later: UnixStream) -> io::Result<String> {
    later.set_read_timeout(Some(PATIENCE))?;
    let mut argument = String::new();
    later.read_to_string(&mut argument)?;
    Ok(argument)
}
