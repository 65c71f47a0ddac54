//! Just enough HTTP/1.1. The load and the upstream share the cores with what is measured, so both must be light.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::{Buf, BytesMut};
use httparse::Status;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub struct Connection {
    stream: TcpStream,
    buffer: BytesMut,
}

/// A request or a response.
pub struct Message {
    pub head: BytesMut,
    pub body: BytesMut,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: BytesMut::new() })
    }

    pub async fn to(address: SocketAddr) -> Result<Self> {
        Self::new(TcpStream::connect(address).await?)
    }

    /// `head` ends in a line break, and lacks only the length.
    pub async fn send(&mut self, head: &str, body: &str) -> Result<()> {
        let head = format!("{head}content-length: {}\r\n\r\n", body.len());
        Ok(self.stream.write_all_buf(&mut Buf::chain(head.as_bytes(), body.as_bytes())).await?)
    }

    pub async fn receive(&mut self) -> Result<Message> {
        let mut message = Message { head: self.through(b"\r\n\r\n").await?, body: BytesMut::new() };
        if let Some(length) = message.header("content-length") {
            message.body = self.take(length.parse()?).await?;
        } else if message.header("transfer-encoding").is_some() {
            while let Status::Complete((_, size)) =
                httparse::parse_chunk_size(&self.through(b"\r\n").await?).map_err(anyhow::Error::msg)?
            {
                let chunk = self.take(size as usize + 2).await?;
                if size == 0 {
                    break;
                }
                message.body.extend_from_slice(&chunk[..size as usize]);
            }
        }
        Ok(message)
    }

    /// All up to and with `end`.
    pub async fn through(&mut self, end: &[u8]) -> Result<BytesMut> {
        loop {
            if let Some(at) = memchr::memmem::find(&self.buffer, end) {
                return Ok(self.buffer.split_to(at + end.len()));
            }
            self.fill(8192).await?;
        }
    }

    async fn take(&mut self, length: usize) -> Result<BytesMut> {
        while self.buffer.len() < length {
            self.fill(length - self.buffer.len()).await?;
        }
        Ok(self.buffer.split_to(length))
    }

    async fn fill(&mut self, room: usize) -> Result<()> {
        self.buffer.reserve(room);
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the connection was closed");
        Ok(())
    }
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = str::from_utf8(&self.head).ok()?.lines().skip(1).filter_map(|line| line.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// A request's path, or a response's status.
    pub fn subject(&self) -> &[u8] {
        self.head[..].split(|byte| *byte == b' ').nth(1).unwrap_or_default()
    }
}

pub fn contains(bytes: &[u8], part: &str) -> bool {
    memchr::memmem::find(bytes, part.as_bytes()).is_some()
}
