//! One example catalog, served in this process with fresh keys and a store that is thrown away.

use std::{fs, path::Path};

use anyhow::bail;
use hookgate::{catalog::Source, daemon};
use tempfile::TempDir;
use tokio::{sync::oneshot, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::n8n::N8n;

/// Where the examples' workflows run.
pub struct Workflows {
    pub url: String,
    pub signing_secret: String,
}

impl Workflows {
    pub async fn stand_in() -> Self {
        let (n8n, signing_secret) = (N8n::start().await, new_key());
        n8n.play_examples(&signing_secret);
        Self { url: n8n.url, signing_secret }
    }
}

pub struct Served {
    pub url: String,
    pub client_key: String,
    pub operator_key: String,
    stop: CancellationToken,
    daemon: JoinHandle<anyhow::Result<()>>,
    _folder: TempDir,
}

impl Served {
    pub async fn start(example: &str, workflows: &Workflows) -> anyhow::Result<Self> {
        let (folder, client_key, operator_key) = (TempDir::new()?, new_key(), new_key());
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
        let catalog = fs::read_to_string(examples.join(example).join("hookgate.yaml"))?;
        // Renamed, so that no variable of the shell takes the place of one in the .env.
        fs::write(folder.path().join("hookgate.yaml"), catalog.replace("${", "${DEMO_"))?;
        let variables = [
            ("N8N_URL", &workflows.url),
            ("N8N_SIGNING_SECRET", &workflows.signing_secret),
            ("CLIENT_KEY", &client_key),
            ("OPERATOR_KEY", &operator_key),
        ];
        fs::write(
            folder.path().join(".env"),
            variables.map(|(name, value)| format!("DEMO_{name}='{value}'\n")).concat(),
        )?;

        let store = folder.path().join("calls.db").display().to_string();
        let flags = [("listen", "127.0.0.1:0"), ("store", &store), ("reply_within", "3s")];
        let flags = flags.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let source = Source { paths: vec![folder.path().join("hookgate.yaml")], flags };

        let (stop, (tell, told)) = (CancellationToken::new(), oneshot::channel());
        let daemon = tokio::spawn(daemon::serve(source, stop.clone(), |address| _ = tell.send(address)));
        let Ok(address) = told.await else {
            daemon.await??;
            bail!("the daemon ended before it listened");
        };
        Ok(Self { url: format!("http://{address}"), client_key, operator_key, stop, daemon, _folder: folder })
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        self.stop.cancel();
        self.daemon.await?
    }
}

fn new_key() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
