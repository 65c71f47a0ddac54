//! A client's `public_key`. jsonwebtoken reads keys of any size or curve, and then fails each signature by some of them.

use aws_lc_rs::{
    rsa,
    signature::{ECDSA_P256_SHA256_FIXED, ECDSA_P384_SHA384_FIXED, ParsedPublicKey},
};
use jsonwebtoken::AlgorithmFamily;

use crate::catalog::{
    JwtKeys,
    report::{Flaw, flaw},
};

pub fn check(pem: &str) -> Result<(), Flaw> {
    let Some(key) = JwtKeys::read_pem(pem).filter(|_| !pem.contains("PRIVATE KEY")) else {
        let fix = "Give the PEM text that starts with BEGIN PUBLIC KEY, or ${file:PATH}.";
        return Err(flaw("This is not an RSA, EC or Ed25519 public key.", fix));
    };
    let bytes = key.try_get_as_bytes().unwrap_or_default();
    let is_supported = match key.family() {
        AlgorithmFamily::Rsa => {
            rsa::PublicKey::from_der(bytes).is_ok_and(|key| (2048..=8192).contains(&(key.modulus_len() * 8)))
        }
        AlgorithmFamily::Ec => [&ECDSA_P256_SHA256_FIXED, &ECDSA_P384_SHA384_FIXED]
            .into_iter()
            .any(|curve| ParsedPublicKey::new(curve, bytes).is_ok()),
        _ => true,
    };
    let fix = "Have the issuer sign with RSA of 2048 to 8192 bits, P-256, P-384 or Ed25519.";
    is_supported.then_some(()).ok_or_else(|| flaw("No token can be checked with a key of this size or curve.", fix))
}
