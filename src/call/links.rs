//! Callback and decision URLs. They are signed with the store's secret, so any replica can check one and none is stored.

use std::sync::Arc;

use aws_lc_rs::hmac;

use super::{Calls, Declined};
use crate::{
    domain::{LINK_PREFIX, Record, Upstream},
    store::StoreError,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Callback,
    /// For the approval at this index of the record.
    Decision(usize),
}

impl Calls {
    pub(super) async fn link(&self, upstream: &Upstream, id: &str, link: Link) -> Result<String, StoreError> {
        let (folder, subject) = match link {
            Link::Callback => ("callbacks", format!("{LINK_PREFIX}{id}-c")),
            Link::Decision(index) => ("decisions", format!("{LINK_PREFIX}{id}-{index}")),
        };
        let signature = hex::encode(hmac::sign(&self.link_key().await?, subject.as_bytes()));
        Ok(format!("{}/{folder}/{subject}-{signature}", self.url_for(upstream)))
    }

    /// The call that a token was made for.
    pub(super) async fn open_link(&self, token: &str) -> Result<(Arc<Record>, Link), Declined> {
        let parts = || {
            let (subject, signature) = token.rsplit_once('-')?;
            let (id, link) = subject.strip_prefix(LINK_PREFIX)?.split_once('-')?;
            let link = if link == "c" { Link::Callback } else { Link::Decision(link.parse().ok()?) };
            Some((subject, hex::decode(signature).ok()?, id, link))
        };
        let (subject, signature, id, link) = parts().ok_or(Declined::NoSuchCall)?;
        hmac::verify(&self.link_key().await?, subject.as_bytes(), &signature).map_err(|_| Declined::NoSuchCall)?;
        Ok((self.record(id).await?, link))
    }

    async fn link_key(&self) -> Result<hmac::Key, StoreError> {
        Ok(hmac::Key::new(hmac::HMAC_SHA256, self.store.secret().await?))
    }
}
