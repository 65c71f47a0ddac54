//! Network faults on loopback.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
};
use tokio_util::sync::CancellationToken;
use url::Url;

type LastWords = Arc<Mutex<Option<&'static [u8]>>>;

/// Passes connections on to a server until it is cut.
pub struct Proxy {
    pub address: SocketAddr,
    cut: Arc<Mutex<CancellationToken>>,
    last_words: LastWords,
}

impl Proxy {
    pub async fn to(server: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), cut: Arc::default(), last_words: Arc::default() };
        let (cut, last_words) = (proxy.cut.clone(), proxy.last_words.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let relay = relay(client, server.clone(), last_words.clone());
                tokio::spawn(cut.lock().unwrap().clone().run_until_cancelled_owned(relay));
            }
        });
        proxy
    }

    /// For a PostgreSQL server, with the URL that leads through it.
    pub async fn before(server: &Url) -> (Self, Url) {
        let proxy = Self::to(format!("{}:{}", server.host_str().unwrap(), server.port().unwrap_or(5432))).await;
        let mut url = server.clone();
        url.set_ip_host(proxy.address.ip()).and(url.set_port(Some(proxy.address.port()))).unwrap();
        (proxy, url)
    }

    /// Drops every connection, and each new one until `mend`.
    pub fn cut(&self) {
        self.cut.lock().unwrap().cancel();
    }

    /// Until `mend`, a connection whose client sends this stays open, and passes nothing on ever again.
    pub fn silence_at(&self, words: &'static [u8]) {
        *self.last_words.lock().unwrap() = Some(words);
    }

    pub fn mend(&self) {
        *self.last_words.lock().unwrap() = None;
        *self.cut.lock().unwrap() = CancellationToken::new();
    }
}

async fn relay(mut client: TcpStream, server: String, last_words: LastWords) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let up = async {
        let mut buffer = vec![0; 8192];
        while let length @ 1.. = from_client.read(&mut buffer).await? {
            let words = *last_words.lock().unwrap();
            if words.is_some_and(|words| memchr::memmem::find(&buffer[..length], words).is_some()) {
                std::future::pending::<()>().await;
            }
            to_server.write_all(&buffer[..length]).await?;
        }
        to_server.shutdown().await
    };
    let down = async {
        tokio::io::copy(&mut from_server, &mut to_client).await?;
        to_client.shutdown().await
    };
    tokio::try_join!(up, down).map(drop)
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
