//! One token against the keys of one client.

use jsonwebtoken::{
    DecodingKey, Header, Validation,
    errors::ErrorKind,
    jwk::{AlgorithmParameters, Jwk, KeyAlgorithm, PublicKeyUse},
};
use serde::de::IgnoredAny;

use crate::catalog::JwtKeys;

/// How far an issuer's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: u64 = 60;

#[derive(Clone)]
pub struct Key {
    id: Option<String>,
    algorithm: Option<KeyAlgorithm>,
    material: DecodingKey,
}

/// For the log. None of these holds any of the token's text.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("it is no client's key, and no JWT with a supported algorithm")]
    Malformed,
    #[error("it is larger than {0} bytes")]
    TooLarge(usize),
    #[error("no client has its issuer")]
    Issuer,
    #[error("the issuer's keys could not be fetched")]
    KeysOutOfReach,
    #[error("no key fits its `kid` and `alg`")]
    NoKey,
    #[error("its signature is wrong")]
    Signature,
    #[error("its audience is not {0}")]
    Audience(String),
    #[error("it has expired")]
    Expired,
    #[error("it is not yet valid")]
    Early,
    #[error("its `{0}` is missing or malformed")]
    Claim(String),
    #[error("its claims meet no client's `require`")]
    Unfit,
}

impl Flaw {
    pub fn is_about_the_key(&self) -> bool {
        matches!(self, Self::NoKey | Self::Signature)
    }
}

impl Key {
    /// The key that the catalog itself holds, if it holds one.
    pub fn stated(keys: &JwtKeys) -> Option<Self> {
        let material = match keys {
            JwtKeys::Secret(secret) => DecodingKey::from_secret(secret.expose().as_bytes()).ok(),
            JwtKeys::PublicKey(pem) => JwtKeys::read_pem(pem),
            JwtKeys::Discovery | JwtKeys::JwksUrl(_) => None,
        };
        Some(Self { id: None, algorithm: None, material: material? })
    }

    /// None for a key that is not for signatures, and for a secret, which anyone could read where it is published.
    pub fn published(jwk: Jwk) -> Option<Self> {
        let is_for_signatures = jwk.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature);
        if !is_for_signatures || matches!(jwk.algorithm, AlgorithmParameters::OctetKey(_)) {
            return None;
        }
        let material = DecodingKey::from_jwk(&jwk).ok()?;
        Some(Self { id: jwk.common.key_id, algorithm: jwk.common.key_algorithm, material })
    }

    /// The key decides the kind of algorithm, so a public key never serves as a secret.
    fn fits(&self, header: &Header) -> bool {
        self.material.family() == header.alg.family()
            && self.algorithm.is_none_or(|algorithm| algorithm == header.alg.into())
            && (self.id.is_none() || header.kid.is_none() || self.id == header.kid)
    }
}

/// Checks the signature, the audience and the start of validity.
pub fn check(token: &str, header: &Header, keys: &[Key], audience: &str) -> Result<(), Flaw> {
    let mut validation = Validation::new(header.alg);
    validation.set_audience(&[audience]);
    validation.set_required_spec_claims(&["aud", "exp", "sub"]);
    (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);

    let mut flaw = Flaw::NoKey;
    for key in keys.iter().filter(|key| key.fits(header)) {
        let Err(error) = jsonwebtoken::decode::<IgnoredAny>(token, &key.material, &validation) else { return Ok(()) };
        match error.into_kind() {
            ErrorKind::InvalidAudience => return Err(Flaw::Audience(audience.into())),
            ErrorKind::ExpiredSignature => return Err(Flaw::Expired),
            ErrorKind::ImmatureSignature => return Err(Flaw::Early),
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => {
                return Err(Flaw::Claim(name));
            }
            ErrorKind::InvalidToken | ErrorKind::Base64(_) | ErrorKind::Json(_) => return Err(Flaw::Malformed),
            _ => flaw = Flaw::Signature,
        }
    }
    Err(flaw)
}
