//! The same calls over stdio and over the old HTTP+SSE transport.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::{
    load::{INITIALIZE, INITIALIZED, Job, Measure, check},
    servers::{Server, hookgate},
    wire::Connection,
};

const SPAN: Duration = Duration::from_secs(4);

/// One process, with as many calls in flight as the job has connections.
pub async fn stdio(server: &Server, job: Job) -> Result<Measure> {
    let mut command = hookgate(&server.folder, &["stdio", "--client", "agent"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(std::fs::File::create(server.path("state/stdio.log"))?);
    let mut child = command.spawn()?;
    let (mut input, output) = (child.stdin.take().context("stdin")?, child.stdout.take().context("stdout")?);
    let (send, lines) = mpsc::channel::<String>();
    std::thread::spawn(move || lines.iter().try_for_each(|line| input.write_all((line + "\n").as_bytes())));

    let measure = tokio::task::spawn_blocking(move || {
        let mut replies = BufReader::new(output).lines();
        send.send(INITIALIZE.into())?;
        replies.next();
        send.send(INITIALIZED.into())?;
        let (began, mut open, mut times) = (Instant::now(), HashMap::new(), Vec::new());
        loop {
            while open.len() < job.connections && began.elapsed() < SPAN {
                let (request, expected) = job.request();
                open.insert(id_of(&request)?, (Instant::now(), expected));
                send.send(request)?;
            }
            if open.is_empty() {
                return anyhow::Ok(Measure::over(began.elapsed(), times));
            }
            let reply = replies.next().context("stdout was closed")??;
            let (sent, expected) = open.remove(&id_of(&reply)?).context("a reply to no request")?;
            times.push(sent.elapsed());
            check(reply.as_bytes(), &expected)?;
        }
    });
    let measure = measure.await?;
    child.wait()?;
    measure
}

fn id_of(message: &str) -> Result<u64> {
    let (_, rest) = message.split_once(r#""id":"#).context("no id")?;
    Ok(rest.split(',').next().unwrap_or(rest).parse()?)
}

/// A stream for each of the job's connections.
pub async fn sse(job: Job) -> Result<Measure> {
    Measure::of(job.connections, || over_one_stream(job.clone())).await
}

async fn over_one_stream(job: Job) -> Result<Vec<Duration>> {
    let (mut events, mut posts) = (Connection::to(job.address).await?, Connection::to(job.address).await?);
    events.send(&job.head("GET", "/sse").replace("mcp-protocol-version: 2025-11-25\r\n", ""), "").await?;
    events.through(b"data: ").await?;
    let head = job.head("POST", str::from_utf8(&events.through(b"\n\n").await?)?.lines().next().unwrap_or_default());
    for message in [INITIALIZE, INITIALIZED] {
        posts.send(&head, message).await?;
        posts.receive().await?;
    }
    events.through(b"\n\n").await?;

    let (began, mut times) = (Instant::now(), Vec::new());
    while began.elapsed() < SPAN {
        let ((request, expected), sent) = (job.request(), Instant::now());
        posts.send(&head, &request).await?;
        posts.receive().await?;
        let reply = events.through(b"\n\n").await?;
        times.push(sent.elapsed());
        check(&reply, &expected)?;
    }
    Ok(times)
}
