//! W3C trace context: a call is one span, in the client's trace if it sent one.

use std::fmt;

#[derive(Clone, Copy)]
pub struct Trace {
    pub trace_id: u128,
    pub span_id: u64,
    pub parent_id: Option<u64>,
    pub is_sampled: bool,
}

impl Trace {
    /// A malformed `traceparent` starts a new trace, as the standard asks.
    pub fn continuing(traceparent: Option<&str>) -> Self {
        let span_id = fastrand::u64(1..);
        match traceparent.and_then(Self::parse) {
            Some(parent) => Self { span_id, parent_id: Some(parent.span_id), ..parent },
            None => Self { trace_id: fastrand::u128(1..), span_id, parent_id: None, is_sampled: true },
        }
    }

    fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.split('-');
        let mut hex = |digits: usize| {
            let is_hex = |field: &&str| field.len() == digits && field.bytes().all(|byte| byte.is_ascii_hexdigit());
            u128::from_str_radix(fields.next().filter(is_hex)?, 16).ok()
        };
        let (version, trace_id, span_id, flags) = (hex(2)?, hex(32)?, u64::try_from(hex(16)?).ok()?, hex(2)?);
        let trace = Self { trace_id, span_id, parent_id: None, is_sampled: flags & 1 == 1 };
        (version != 0xff && trace_id != 0 && span_id != 0).then_some(trace)
    }
}

/// As a `traceparent` for the next hop.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, u8::from(self.is_sampled))
    }
}
