//! Everything outside a run that a [`Driver`](crate::Driver) uses: providers, observers, a clock and the host's settings.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flowc_vm::{Program, Value};

use crate::clock::Clock;
use crate::mocks::Mocks;
use crate::observation::Observation;
use crate::provider::{Provider, Redactor};
use crate::spans;
use crate::stop_signal::StopSignal;
use crate::throttle::Throttle;

/// A function that is told of everything that happens in a run.
pub type Observer = dyn Fn(&Observation<'_>) + Send + Sync;

/// What a host offers to the runs that it drives. One environment serves any number of runs.
///
/// A run keeps `mocks`, `model` and `network` when another host resumes it, unless that host has its own or is live.
#[derive(Clone)]
#[non_exhaustive]
pub struct Environment {
    /// The monotonic clock and the time zones.
    pub clock: &'static dyn Clock,
    /// What serves calls. If several providers serve a call, the last one gets it.
    pub providers: Vec<Arc<dyn Provider>>,
    /// What is told of each run's activity.
    pub observers: Vec<Arc<Observer>>,
    /// Whether observers are also told of each step through the flow, which makes runs several times slower.
    pub observes_nodes: bool,
    /// Answers that are used before any provider. They put a run on virtual time.
    pub mocks: Option<Arc<Mocks>>,
    /// If present, each run goes on in the mocks from where the one before it stopped. This holds that position.
    pub mock_position: Option<Arc<Mutex<Value>>>,
    /// What answers `agent` nodes in place of the models that they name.
    pub model: Option<ModelOverride>,
    /// Whether runs may use remote providers. With `None`, a new run may, and a resumed run keeps its own setting.
    pub network: Option<bool>,
    /// Whether an `agent` node may name its own `baseUrl`. `None` means that the host has not decided, and forbids it.
    pub allows_base_urls: Option<bool>,
    /// Whether a resumed run drops the mocks, model and network setting that it has kept.
    pub is_live: bool,
    /// The real time for which a run may be driven without a stop.
    pub max_time: Option<Duration>,
    /// Ends the run that is being driven, when it is raised.
    pub stop_signal: Option<StopSignal>,
    /// How many calls one run may have in flight.
    pub max_open_requests: NonZeroUsize,
    /// Paces the calls of all runs that share it, and sends those again that a rate limit has refused.
    pub throttle: Option<Throttle>,
    /// Tells a user how to supply a tool that nothing serves, in the terms of this host's interface.
    pub missing_tool_hint: &'static str,
}

/// What answers `agent` nodes in place of the models that they name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelOverride {
    /// One model answers all of them.
    Named {
        /// The provider's name, such as `openai`.
        provider: String,
        /// The model's name.
        model: String,
    },
    /// A function of the embedding program answers them. A snapshot can only record that there was one.
    Function,
}

impl Environment {
    /// An environment with no providers, observers or mocks.
    pub fn new(clock: &'static dyn Clock) -> Environment {
        Environment {
            clock,
            providers: Vec::new(),
            observers: Vec::new(),
            observes_nodes: false,
            mocks: None,
            mock_position: None,
            model: None,
            network: None,
            allows_base_urls: None,
            is_live: false,
            max_time: None,
            stop_signal: None,
            max_open_requests: const { NonZeroUsize::new(256).unwrap() },
            throttle: None,
            missing_tool_hint: "add it to the host",
        }
    }

    /// Whether runs must be traced, because an observer or a `tracing` subscriber wants to see their nodes.
    pub fn needs_trace(&self) -> bool {
        self.observes_nodes || spans::are_node_spans_enabled()
    }

    /// Returns what masks the secrets that `program` names, with the values that they have now.
    pub(crate) fn redactor(&self, program: &Program) -> Option<Arc<dyn Redactor>> {
        match program.secret_names() {
            [] => None,
            names => self.providers.iter().rev().find_map(|provider| provider.redactor(names)),
        }
    }
}
