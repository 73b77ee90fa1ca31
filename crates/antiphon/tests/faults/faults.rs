//! The faults, and the order in which they come. All act from outside the processes.

use std::time::{Duration, Instant};

use fastrand::Rng;
use reqwest::Method;
use tokio::sync::watch;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{sleep, timeout};

use crate::PATIENCE;
use crate::client::Client;
use crate::fleet::{Fleet, Store};
use crate::ledger::{Input, Job, WAKE_SECONDS};
use crate::load::{ACKNOWLEDGED, Conversation, Phase, Planned};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Kill,
    /// Kills a process, and then its successor while that starts.
    KillTwice,
    /// `SIGSTOP` until another process has taken over, and then `SIGCONT`.
    Freeze,
    /// A process's connections to the database go silent until another has taken over.
    Partition,
    CutClients,
    CutDatabase,
    CutListener,
    RestartDatabase,
    FullDisk,
}

/// Every fault that the store can have, and then as many more as it takes to reach `kills`.
pub(crate) fn plan(store: Store, kills: Option<usize>, rng: &mut Rng) -> Vec<Fault> {
    use Fault::*;
    let (mut others, usual_kills, other_every) = match store {
        Store::Sqlite => (vec![CutClients, FullDisk, Freeze], 20, 20),
        Store::Postgres => {
            (vec![CutListener, CutClients, CutDatabase, FullDisk, RestartDatabase, Partition, Freeze], 3, 7)
        }
    };
    if !cfg!(target_os = "linux") {
        println!("faults: no disk is made to fail, since that needs Linux's prlimit");
        others.retain(|fault| *fault != FullDisk);
    }
    // The freeze lasts for as long as the dead processes' leases do, so the first kills go just before it.
    let mut plan = others.clone();
    plan.splice(plan.len() - 1..plan.len() - 1, [Kill, KillTwice]);
    let mut left = kills.unwrap_or(usual_kills).saturating_sub(3);
    while left > 0 {
        let twice = left > 1 && rng.usize(..20) == 0;
        plan.push(if twice { KillTwice } else { Kill });
        left -= 1 + usize::from(twice);
        plan.extend(rng.choice(others.clone()).filter(|_| rng.usize(..other_every) == 0));
    }
    plan
}

/// Gives the conversations of the probes, which are still being followed.
pub(crate) async fn apply(
    plan: &[Fault],
    fleet: &mut Fleet,
    client: &Client,
    rng: &mut Rng,
    phases: &watch::Receiver<Phase>,
) -> JoinSet<Conversation> {
    let mut trouble = Trouble { fleet, client, phases, probes: JoinSet::new(), kills: 0 };
    // A dead process's leases last for seconds on PostgreSQL, so quicker kills would leave little running.
    let longest_calm = if trouble.fleet.cluster.is_some() { 1500 } else { 200 };
    // A kill would free the handler that hangs at the start before the time limit does.
    let first_kill = tokio::time::Instant::now() + Duration::from_secs((WAKE_SECONDS + 1).into());
    for fault in plan {
        if *fault == Fault::Kill {
            tokio::time::sleep_until(first_kill).await;
        }
        // However slow the machine is, each fault meets processes that are at work.
        let (before, began) = (client.report.counted(ACKNOWLEDGED), Instant::now());
        while client.report.counted(ACKNOWLEDGED) == before && began.elapsed() < crate::client::TIMEOUT {
            sleep(Duration::from_millis(10)).await;
        }
        let calm = if plan.len() < 10 { longest_calm / 3 } else { longest_calm };
        sleep(Duration::from_millis(rng.u64(..calm))).await;
        let (victim, moment) = (rng.usize(..trouble.fleet.processes.len()), Duration::from_millis(rng.u64(..100)));
        client.report.log(format_args!("{fault:?} of process {victim}"));
        trouble.cause(*fault, victim, moment).await;
    }
    trouble.probes
}

struct Trouble<'a> {
    fleet: &'a mut Fleet,
    client: &'a Client,
    phases: &'a watch::Receiver<Phase>,
    probes: JoinSet<Conversation>,
    kills: usize,
}

impl Trouble<'_> {
    async fn cause(&mut self, fault: Fault, victim: usize, moment: Duration) {
        let began = Instant::now();
        match fault {
            Fault::Kill | Fault::KillTwice => {
                return self.kill(victim, (fault == Fault::KillTwice).then_some(moment)).await;
            }
            Fault::Freeze => self.freeze(victim).await,
            Fault::Partition => self.partition(victim).await,
            Fault::CutClients => self.cut(&self.fleet.processes[victim].door, "\"key\"").await,
            Fault::CutDatabase => self.cut(&self.fleet.processes[victim].line, "COMMIT").await,
            Fault::CutListener => self.cut_listener(victim).await,
            Fault::RestartDatabase => self.restart_database(victim, 10 * moment).await,
            Fault::FullDisk => self.fill_disk(victim).await,
        }
        if matches!(fault, Fault::RestartDatabase | Fault::FullDisk) {
            // A process that starts now would find no database, and rightly give up.
            self.client.only(victim).create(&format!("ledger/after-{}", fastrand::u64(..))).await;
            self.fleet.outages.push(began..Instant::now());
        }
        self.client.report.count(format!("faults: {fault:?}"), 1);
    }

    /// Returns once a wake is running, as a rule in this process.
    async fn start_probe(&mut self, victim: usize) -> String {
        let id = format!("probe-{}", self.probes.len());
        let (client, mut conversation) = (self.client.only(victim), Conversation::new(format!("ledger/{id}")));
        let planned = Planned::immediate(Input { id: id.clone(), job: Job::Probe });
        conversation.expected.insert(id.clone());
        client.create(&conversation.address).await;
        planned.send(&client, &conversation.address).await;
        self.fleet.until("a probe to run", |heard| heard.runs.contains_key(&id)).await;
        let (client, phases) = (self.client.clone(), self.phases.clone());
        self.probes.spawn(async move { conversation.follow(&client, false, phases).await });
        id
    }

    async fn until_taken_over(&mut self, probe: String, lost: Instant) {
        // On a busy machine the probe may have ended before it was hit, so this is no violation.
        let mut heard = self.fleet.heard.subscribe();
        let _ = timeout(Duration::from_secs(12), heard.wait_for(|heard| heard.runs[&probe].len() > 1)).await;
        // Its new holder finishes first.
        sleep(Duration::from_millis(500)).await;
        self.fleet.losses.push((probe, lost));
    }

    async fn kill(&mut self, victim: usize, again_after: Option<Duration>) {
        // A probe would put every kill at the same point of the other wakes' commits, so most have none.
        let probe = if self.kills.is_multiple_of(5) { Some(self.start_probe(victim).await) } else { None };
        self.kills += 1;
        for pause in [Duration::ZERO].into_iter().chain(again_after) {
            sleep(pause).await;
            self.fleet.kill(victim).await;
            self.fleet.losses.extend(probe.clone().filter(|_| pause.is_zero()).map(|it| (it, Instant::now())));
            self.client.report.count("faults: kill -9", 1);
            self.fleet.launch(victim);
        }
        self.fleet.until_all_listen().await;
    }

    async fn freeze(&mut self, victim: usize) {
        let probe = self.start_probe(victim).await;
        self.fleet.command(victim, "kill -s STOP $0").await;
        let began = Instant::now();
        match self.fleet.cluster {
            Some(_) => self.until_taken_over(probe, began).await,
            None => sleep(crate::client::TIMEOUT + Duration::from_millis(200)).await,
        }
        self.fleet.command(victim, "kill -s CONT $0").await;
        self.fleet.freezes.push(began..Instant::now());
    }

    async fn partition(&mut self, victim: usize) {
        let probe = self.start_probe(victim).await;
        self.fleet.processes[victim].line.stall(true);
        self.until_taken_over(probe, Instant::now()).await;
        self.fleet.processes[victim].line.stall(false);
    }

    /// Loses the replies to a few requests that have taken effect, and then every connection.
    async fn cut(&self, proxy: &antiphon_testbed::Proxy, marker: &'static str) {
        if timeout(PATIENCE, proxy.lose_replies(marker, 4)).await.is_err() {
            self.client.report.violation("stuck", format!("no reply with {marker} came"));
        }
        proxy.cut();
    }

    /// A reader that stays with the deaf process must still get what another commits meanwhile.
    async fn cut_listener(&self, victim: usize) {
        let (address, deaf) = (format!("ledger/heard-{}", fastrand::u64(..)), self.client.only(victim));
        let other = self.client.only((victim + 1) % self.fleet.processes.len());
        other.create(&address).await;
        let hear = async {
            let mut live = loop {
                let opened = deaf.request(Method::GET, &format!("entities/{address}/events?live=sse")).send().await;
                match opened.and_then(reqwest::Response::error_for_status) {
                    Ok(live) => break live,
                    Err(_) => sleep(crate::client::RETRY_PAUSE).await,
                }
            };
            while !self.fleet.processes[victim].line.cut_listeners() {
                sleep(crate::client::RETRY_PAUSE).await;
            }
            Planned::immediate(Input { id: "unheard".into(), job: Job::Note }).send(&other, &address).await;
            let mut text = String::new();
            // A stream that ends has told its reader to come again.
            while let Ok(Some(chunk)) = live.chunk().await {
                text += &String::from_utf8_lossy(&chunk);
                if text.contains("took 1 unheard") {
                    break;
                }
            }
        };
        if timeout(PATIENCE, hear).await.is_err() {
            self.client.report.violation("stuck", "a live reader heard nothing after a lost notification");
        }
    }

    async fn restart_database(&mut self, victim: usize, away: Duration) {
        self.start_probe(victim).await;
        let (cluster, _) = self.fleet.cluster.as_ref().unwrap();
        block_in_place(|| cluster.crash());
        sleep(away).await;
        block_in_place(|| cluster.resume(""));
    }

    async fn fill_disk(&self, victim: usize) {
        let before = self.fleet.heard.borrow().storage_failures;
        match &self.fleet.cluster {
            Some((cluster, url)) => block_in_place(|| cluster.fail_writes(url)),
            None => self.fleet.command(victim, "prlimit --fsize=0: --pid $0").await,
        }
        self.fleet.until("writes to fail", |heard| heard.storage_failures > before + 3).await;
        if self.fleet.cluster.is_none() {
            self.fleet.command(victim, "prlimit --fsize=unlimited: --pid $0").await;
        }
    }
}
