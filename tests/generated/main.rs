//! Promises that are held on generated flows.

mod computation;
mod dice;
mod optimisations;
mod unset_locals;
