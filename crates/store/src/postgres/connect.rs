//! Reads the database URL, opens connections and migrates the schema.

use std::time::Duration;

use deadpool_postgres::{ClientWrapper, Hook, HookError, Manager, Pool};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, Connection, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use crate::Error;

/// Applying the first `n` gives format `n`.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/postgres/001_initial.sql")];

const READERS: usize = 8;
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// A frozen process must let go of its locks before its peers, waiting on them, are taken for dead themselves.
/// Every statement is a lookup by index, and must stay one although its plan was made when the tables were empty.
const SESSION: &str = "
    set search_path = antiphon; set idle_in_transaction_session_timeout = '3s'; set client_min_messages = warning;
    set default_transaction_isolation = 'read committed'; set jit = off; set plan_cache_mode = force_generic_plan;
    set enable_seqscan = off; set enable_bitmapscan = off; set enable_hashjoin = off; set enable_mergejoin = off;
    select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'";

/// For the few transactions that are meant to be long.
pub(super) const PATIENT: &str = "set idle_in_transaction_session_timeout = 0; set enable_seqscan = on";

type Stream = <MakeRustlsConnect as tokio_postgres::tls::MakeTlsConnect<Socket>>::Stream;

#[derive(Clone)]
pub(super) struct Connector {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Connector {
    /// No error quotes the URL, since it may hold a password.
    pub(super) fn new(url: &str) -> Result<Self, Error> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Setup(format!("the database URL cannot be used: {cause}"));
        let mut url = Url::parse(url).map_err(|cause| unreadable(&cause))?;
        let (mut mode, mut roots, mut rest) = (None, None, Vec::new());
        for (pair, (name, value)) in
            url.query().unwrap_or_default().split('&').filter(|it| !it.is_empty()).zip(url.query_pairs())
        {
            match &*name {
                "sslmode" => mode = Some(value.into_owned()),
                "sslrootcert" => roots = Some(value.into_owned()).filter(|file| file != "system"),
                _ => rest.push(pair),
            }
        }
        let rest = rest.join("&");
        url.set_query(Some(rest.as_str()).filter(|rest| !rest.is_empty()));
        let mut config: Config = url.as_str().parse().map_err(|cause| unreadable(&super::sql::describe(&cause)))?;

        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }

        let local = config.get_hosts().iter().all(|host| match host {
            Host::Tcp(name) => antiphon_protocol::host::is_loopback(name),
            #[cfg(unix)]
            Host::Unix(_) => true,
        });
        let encrypted = match mode.as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => !local || roots.is_some(),
            Some(_) => return Err(unreadable(&"sslmode must be disable, require or verify-full")),
        };
        config.ssl_mode(if encrypted { SslMode::Require } else { SslMode::Disable });
        config.connect_timeout(CONNECT_PATIENCE).tcp_user_timeout(2 * CONNECT_PATIENCE).application_name("antiphon");

        #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far faster")]
        let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().map_err(Error::backend)?;
        let mut trusted = rustls::RootCertStore::empty();
        if let Some(file) = &roots {
            let fault =
                |cause: &dyn std::fmt::Display| Error::Setup(format!("cannot read sslrootcert {file}: {cause}"));
            for certificate in CertificateDer::pem_file_iter(file).map_err(|cause| fault(&cause))? {
                trusted.add(certificate.map_err(|cause| fault(&cause))?).map_err(|cause| fault(&cause))?;
            }
        }
        let builder = match encrypted && roots.is_none() {
            true => builder.with_platform_verifier().map_err(Error::backend)?,
            false => builder.with_root_certificates(trusted),
        };
        Ok(Self { config, tls: MakeRustlsConnect::new(builder.with_no_client_auth()) })
    }

    /// A connection that the caller drives.
    pub(super) async fn undriven(&self) -> Result<(Client, Connection<Socket, Stream>), Error> {
        let connecting = tokio::time::timeout(2 * CONNECT_PATIENCE, self.config.connect(self.tls.clone()));
        Ok(connecting.await.map_err(Error::backend)??)
    }

    /// A connection that closes when it is dropped.
    pub(super) async fn connect(&self) -> Result<ClientWrapper, Error> {
        let (client, connection) = self.undriven().await?;
        // The client's next call reports a lost connection.
        let client = ClientWrapper::new(client, tokio::spawn(async { drop(connection.await) }));
        client.batch_execute(SESSION).await?;
        Ok(client)
    }

    pub(super) fn pool(&self) -> Result<Pool, Error> {
        let prepare = Hook::async_fn(|client, _| {
            Box::pin(async { client.batch_execute(SESSION).await.map_err(HookError::Backend) })
        });
        let manager = Manager::new(self.config.clone(), self.tls.clone());
        Pool::builder(manager).max_size(READERS).post_create(prepare).build().map_err(Error::backend)
    }

    /// Brings the schema up to date, and gives this process's id as a node.
    pub(super) async fn join(&self) -> Result<i64, Error> {
        let unreachable = |cause: Error| {
            let hint = if cause.to_string().contains("TLS") {
                " Name its certificate with sslrootcert=FILE, or on a network that you trust use sslmode=disable."
            } else {
                ""
            };
            Error::Setup(format!("cannot connect to PostgreSQL: {cause}.{hint}"))
        };
        let client = self.connect().await.map_err(unreachable)?;
        // The lock makes processes that start together take turns.
        client
            .batch_execute(&format!("{PATIENT}; begin; select pg_advisory_xact_lock(hashtext('antiphon migrations'))"))
            .await?;
        if client.query_one("select to_regnamespace('antiphon') is null", &[]).await?.get(0) {
            client.batch_execute("create schema antiphon").await?;
        }
        client.batch_execute("create table if not exists migrations (number bigint primary key)").await?;
        let format = client.query("select number from migrations", &[]).await?.len();
        let pending = MIGRATIONS.get(format..).ok_or(Error::TooNew { found: format, supported: MIGRATIONS.len() })?;
        for sql in pending {
            client.batch_execute(&format!("{sql}; insert into migrations select count(*) + 1 from migrations")).await?;
        }
        let node = client.query_one("insert into nodes (seen_at) values (clock_timestamp()) returning id", &[]).await?;
        client.batch_execute("commit").await?;
        Ok(node.get(0))
    }
}
