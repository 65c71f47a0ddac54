//! Running the binary.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use serde_json::Value;

use super::eventually;

/// A process whose stderr is kept. Dropping it kills it.
pub struct Process {
    child: Child,
    lines: Arc<Mutex<Vec<String>>>,
    reader: JoinHandle<()>,
}

/// What a command that ran to its end left.
#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (stderr, lines) = (BufReader::new(child.stderr.take().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let kept = lines.clone();
        let keep = move || stderr.lines().map_while(Result::ok).for_each(|line| kept.lock().unwrap().push(line));
        Self { child, lines, reader: thread::spawn(keep) }
    }

    pub fn log(&self) -> String {
        self.lines.lock().unwrap().join("\n")
    }

    /// The fields of each JSON line with this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let lines = self.lines.lock().unwrap();
        let parsed =
            lines.iter().filter(|line| line.contains(message)).filter_map(|line| serde_json::from_str(line).ok());
        parsed.filter(|line: &Value| line["message"] == message).collect()
    }

    /// Waits for a line with this message. The first is number 1.
    pub async fn line(&self, message: &str, number: usize) -> Value {
        eventually(&format!("log line {number} of {message:?}"), async || {
            let has_ended = self.reader.is_finished();
            let line = self.logged(message).into_iter().nth(number - 1);
            assert!(line.is_some() || !has_ended, "the process ended before it logged {message:?}");
            line
        })
        .await
    }

    /// Such as `TERM`, `HUP` or `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Waits for its end, and for the last of its log.
    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to end", async || self.child.try_wait().unwrap().filter(|_| self.reader.is_finished()))
            .await
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            let lines = self.lines.lock().unwrap();
            eprintln!("The end of the daemon's log:\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        } else {
            super::assert_lacks(&self.log(), "panicked");
        }
    }
}

impl Output {
    pub async fn of(mut command: Command) -> Self {
        let output = tokio::task::spawn_blocking(move || command.stdin(Stdio::null()).output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The stdout of a command that succeeded.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// The stderr of a command that failed.
    #[track_caller]
    pub fn failure(&self) -> &str {
        assert!(self.code.is_some_and(|code| code != 0), "{self:#?}");
        &self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.ok()).unwrap_or_else(|_| panic!("no JSON in {self:#?}"))
    }
}
