//! Network faults on loopback.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

/// Passes connections on to a server until it is cut.
pub struct Proxy {
    pub address: SocketAddr,
    cut: Arc<Mutex<CancellationToken>>,
}

impl Proxy {
    pub async fn to(server: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), cut: Arc::default() };
        let cut = proxy.cut.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(cut.lock().unwrap().clone().run_until_cancelled_owned(relay(client, server.clone())));
            }
        });
        proxy
    }

    /// Drops every connection, and each new one until `mend`.
    pub fn cut(&self) {
        self.cut.lock().unwrap().cancel();
    }

    pub fn mend(&self) {
        *self.cut.lock().unwrap() = CancellationToken::new();
    }
}

async fn relay(mut client: TcpStream, server: String) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// Refuses connections. It is bound, so that no other test's server can get it.
pub struct ClosedPort(TcpSocket);

impl ClosedPort {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }
}
