//! Hookgate from outside: one file per promise.

mod support;

mod layers;
