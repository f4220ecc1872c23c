//! Access to the runtime underneath a [`Host`], for a front end that drives runs itself, such as a language binding.
//!
//! This module is not part of the stable API. It uses the types of `flowc-runtime`, which may change in any release.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use flowc_runtime::provider::{MissingSetup, Provider};
use flowc_runtime::{Environment, Limit, LimitOverrides, Rate, Step, StopSignal, Throttle};
use flowc_vm::{Answer, Request};
use futures_timer::Delay;

use crate::error::RunError;
pub use crate::executor::drive_blocking;
use crate::executor::set_timer;
use crate::host::Host;
use crate::progress::WaitingRun;

/// Returns what a host offers to the runtime.
pub fn environment(host: &Host) -> &Environment {
    &host.environment
}

/// Adds a provider that has the precedence of a single tool.
pub fn with_tool_provider(host: Host, provider: Arc<dyn Provider>) -> Host {
    host.with_tool(provider)
}

/// Returns the host for the turns of one chat. Its runs follow each other through the mocks, and `stop_signal` ends the
/// one that is being driven.
pub fn for_chat(mut host: Host, stop_signal: StopSignal) -> Host {
    host.environment.mock_position = Some(Arc::default());
    host.environment.stop_signal = Some(stop_signal);
    host
}

/// Returns the host for the runs of one batch. They share a [`Throttle`], which keeps their model calls within `rate`, and
/// slows them down when a server answers 429.
///
/// A host that has a throttle already keeps it, with its rate. So several batches can share one.
pub fn with_throttle(mut host: Host, rate: Option<Rate>) -> Host {
    let clock = host.environment.clock;
    host.environment.throttle.get_or_insert_with(|| Throttle::new(rate, clock, set_timer));
    host
}

/// Takes a run one step further without blocking, for a caller that has an event loop of its own.
pub fn step(host: &Host, run: &mut WaitingRun, waker: &Waker) -> Result<Step, RunError> {
    run.driver.step(&host.environment, waker)
}

/// Whether a run has an open question, and nothing else to wait for. A run that was interrupted usually has calls to make.
pub fn waits_for_person(run: &WaitingRun) -> bool {
    run.pending().next().is_some() && run.driver.active().has_only_questions()
}

/// Answers one request of a run that another process drives. Dropping the future cancels the work.
///
/// `earlier_requests` counts the earlier requests that have the same mock key, and selects the mock. `log` gets the level and
/// the text of each line that is logged.
pub async fn serve_request(
    host: &Host,
    request: &Request,
    earlier_requests: usize,
    log: impl Fn(&str, &str),
) -> Result<Answer, MissingSetup> {
    let served = flowc_runtime::serve_request(&host.environment, request, earlier_requests, log).await?;
    if !served.delay.is_zero() {
        Delay::new(served.delay.min(Duration::from_millis(u32::MAX.into()))).await;
    }
    Ok(served.answer)
}

/// Returns the host with its own limits taken from `limits`. Those of the VM belong to a run: see [`LimitOverrides::apply`].
pub fn override_limits(host: Host, limits: &LimitOverrides) -> Host {
    let time = |limit| limits.get(limit).map(Duration::from_millis);
    let open_requests = limits.get(Limit::OpenRequests).map(|count| count.try_into().unwrap_or(usize::MAX));
    let host = open_requests.and_then(NonZeroUsize::new).into_iter().fold(host, Host::max_open_requests);
    #[cfg(feature = "scripts")]
    let host = time(Limit::ScriptTimeMs).into_iter().fold(host, Host::max_script_time);
    #[cfg(feature = "scripts")]
    let host = limits.get(Limit::ScriptMemory).into_iter().fold(host, Host::max_script_memory);
    time(Limit::TimeMs).into_iter().fold(host, Host::max_time)
}
