//! When a failed call is tried again, and after how long. The numbers are those of the providers' own SDKs.
//!
//! A node without `retry` gets the default retries here, which the VM does not see. A node with `retry` gets one try for
//! each of its attempts, and the VM does the waiting.

use flowc_vm::Request;

use super::fault::Fault;

const DEFAULT_RETRIES: u32 = 2;
const FIRST_BACKOFF_MS: u64 = 500;
const LONGEST_BACKOFF_MS: u64 = 8000;

#[derive(Clone, Copy)]
pub(super) enum RetryPolicy {
    Default,
    /// The node's `retry` names no backoff, so the error suggests one. This is the node's attempt, counted from 1.
    NodeWithoutBackoff {
        attempt: u32,
    },
    Node,
}

impl RetryPolicy {
    pub(super) fn of(request: &Request) -> RetryPolicy {
        match request.retry_backoff_ms() {
            None => RetryPolicy::Default,
            Some(0) => RetryPolicy::NodeWithoutBackoff { attempt: request.attempt() },
            Some(_) => RetryPolicy::Node,
        }
    }

    /// How long to wait before another try, after `failures` tries have failed. `None` if there is to be no other.
    pub(super) fn wait_ms(self, fault: &Fault, failures: u32) -> Option<u64> {
        if !matches!(self, RetryPolicy::Default) || failures > DEFAULT_RETRIES || !fault.is_retried_by_default() {
            return None;
        }
        match fault.retry_after_ms {
            None | Some(0) => Some(backoff_ms(failures)),
            Some(asked) => (asked <= flowc_vm::Answer::LONGEST_RETRY_AFTER_MS).then_some(asked),
        }
    }

    /// The delay that the error carries to the VM.
    pub(super) fn retry_after_ms(self, fault: &Fault) -> Option<u64> {
        match (fault.retry_after_ms, self) {
            (None, RetryPolicy::NodeWithoutBackoff { attempt }) if fault.is_transient => Some(backoff_ms(attempt)),
            (asked, _) => asked,
        }
    }
}

/// Doubles with each failure. Up to a quarter is taken off at random, so that parallel calls do not return together.
fn backoff_ms(failures: u32) -> u64 {
    let doubled = FIRST_BACKOFF_MS.saturating_mul(2_u64.saturating_pow(failures.saturating_sub(1)));
    let full = doubled.min(LONGEST_BACKOFF_MS);
    full - fastrand::u64(0..=full / 4)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_backoff_doubles_up_to_its_cap_and_has_jitter() {
        fastrand::seed(4);
        for (failures, full) in [(1, 500), (2, 1000), (5, 8000), (6, 8000), (u32::MAX, 8000)] {
            let waits: BTreeSet<u64> = (0..100).map(|_| backoff_ms(failures)).collect();
            assert!(waits.len() > 20 && waits.iter().all(|wait| (full / 4 * 3..=full).contains(wait)), "{waits:?}");
        }
    }
}
