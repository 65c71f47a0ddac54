//! A webhook server that takes next to no time. Each answer ends in the `sku` it was asked for.

use std::{net::SocketAddr, sync::LazyLock, time::Duration};

use anyhow::{Context, Result};
use tokio::net::TcpSocket;

use crate::wire::Connection;

pub const SLOW: Duration = Duration::from_secs(10);

static ROWS: LazyLock<[String; 3]> = LazyLock::new(|| [10_000, 100_000, 1_000_000].map(rows));

/// Returns its URL.
pub fn start() -> Result<String> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(SocketAddr::from(([127, 0, 0, 1], 0)))?;
    let listener = socket.listen(4096)?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(async move { answer(Connection::new(stream)?).await });
        }
    });
    Ok(url)
}

async fn answer(mut connection: Connection) -> Result<()> {
    loop {
        let request = connection.receive().await?;
        let at = memchr::memmem::find(&request.body, b"\"A-").context("no sku")?;
        let sku = str::from_utf8(request.body[at + 1..].split(|byte| *byte == b'"').next().unwrap_or_default())?;
        let row = format!(r#"{{"available":142,"warehouse":"Hamburg","sku":"{sku}"}}"#);
        let body = match request.subject() {
            b"/webhook/rows_10kb" => format!("[{},{row}]", ROWS[0]),
            b"/webhook/rows_100kb" => format!("[{},{row}]", ROWS[1]),
            b"/webhook/rows_1mb" => format!("[{},{row}]", ROWS[2]),
            b"/webhook/slow" => {
                tokio::time::sleep(SLOW).await;
                row
            }
            _ => row,
        };
        connection.send("HTTP/1.1 200 OK\r\ncontent-type: application/json; charset=utf-8\r\n", &body).await?;
    }
}

/// Order lines, separated by commas, that come to about `size` bytes.
pub fn rows(size: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rows = Vec::new();
    let mut length = 0;
    while length < size {
        let row = serde_json::json!({
            "id": rows.len(),
            "article": format!("B-{}", random.u32(..100_000)),
            "name": format!("Hex bolt M{} × {}, \"Güte\" 8.8", random.u8(3..30), random.u8(..)),
            "price": f64::from(random.u32(..100_000)) / 100.0,
            "quantity": random.u16(..500),
            "shipped": random.bool(),
        });
        rows.push(row.to_string());
        length += rows.last().map_or(0, String::len) + 1;
    }
    rows.join(",")
}
