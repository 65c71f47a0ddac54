//! A stand-in for an identity provider.

use aws_lc_rs::{
    encoding::AsDer,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

use super::{Answer, N8n, Setup, TestApp};

/// Of `/mcp`, in a catalog that `Issuer::serve` starts.
pub const AUDIENCE: &str = "https://mcp.example.com/mcp";

/// An ES256 key.
pub struct Signer {
    id: String,
    private: EncodingKey,
    pub public_pem: String,
}

pub struct Issuer {
    pub url: String,
    pub signer: Signer,
    /// It serves `jwks` and `.well-known/openid-configuration`.
    pub server: N8n,
}

pub fn now() -> u64 {
    jsonwebtoken::get_current_timestamp()
}

impl Signer {
    pub fn new(id: &str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        let public = STANDARD.encode(pair.public_key().as_der().unwrap().as_ref());
        Self {
            id: id.into(),
            private: EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()),
            public_pem: format!("-----BEGIN PUBLIC KEY-----\n{public}\n-----END PUBLIC KEY-----"),
        }
    }

    pub fn sign(&self, claims: &Value) -> String {
        let header = Header { kid: Some(self.id.clone()), ..Header::new(Algorithm::ES256) };
        jsonwebtoken::encode(&header, claims, &self.private).unwrap()
    }

    pub fn jwk(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.private, Algorithm::ES256).unwrap());
        jwk["kid"] = json!(self.id);
        jwk
    }
}

impl Issuer {
    pub async fn start() -> Self {
        let server = N8n::start().await;
        let issuer = Self { url: format!("{}/realm", server.url), signer: Signer::new("first"), server };
        issuer.server.answers(".well-known/openid-configuration", issuer.description());
        issuer.publish([issuer.signer.jwk()]);
        issuer
    }

    pub fn description(&self) -> Answer {
        Answer::json(json!({ "issuer": self.url, "jwks_uri": format!("{}/jwks", self.url) }))
    }

    pub fn publish<const N: usize>(&self, keys: [Value; N]) {
        self.server.answers("jwks", Answer::json(json!({ "keys": keys.to_vec() })));
    }

    /// The catalog may name `${ISSUER}` and `${PUBLIC_KEY}`.
    pub async fn serve(&self, catalog: &str) -> TestApp {
        let setup = Setup::new(catalog).await.env("HOOKGATE_PUBLIC_URL", "https://mcp.example.com");
        setup.env("ISSUER", &self.url).env("PUBLIC_KEY", &self.signer.public_pem).start().await
    }

    /// Sound claims with these changes, of which a `null` takes a claim away.
    pub fn claims(&self, changes: Value) -> Value {
        let mut claims =
            json!({ "iss": self.url, "aud": AUDIENCE, "sub": "u1", "exp": now() + 3600, "groups": ["staff"] });
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, value| !value.is_null());
        claims
    }

    pub fn token(&self, changes: Value) -> String {
        self.signer.sign(&self.claims(changes))
    }
}
