//! The settings that stay with a run: its mocks, its model, whether it may use the network, and its time zone.
//!
//! The first three each keep requests from going somewhere. If a resumed run lost one because a flag was forgotten, a
//! test could charge a real card. So they are saved with the run. A later host can replace one by having its own, or
//! drop all three by being [live](Environment::is_live). No host changes the time zone.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use flowc_vm::protocol::ToolPattern;
use flowc_vm::{Answer, Object, Request, RequestId, RequestKind, Value};

use crate::clock::{Clock, Zone};
use crate::environment::{Environment, ModelOverride};
use crate::host_tools::{self, Unserved};
use crate::mock_keys;
use crate::mocks::{Lookup, MockCursor, Mocks};
use crate::provider::{MissingSetup, Provider};

const MOCKS: &str = "mocks";
const UNUSED_MOCKS: &str = "unusedMocks";

#[derive(Default)]
pub(crate) struct RunSettings {
    mocks: Option<Arc<Mocks>>,
    mock_cursor: Option<Box<MockCursor>>,
    model: Option<ModelOverride>,
    is_offline: bool,
    /// It is `None` if the run has one fixed offset from UTC.
    pub(crate) zone: Option<Zone>,
}

impl RunSettings {
    pub(crate) fn new(environment: &Environment) -> RunSettings {
        let mut settings = RunSettings::default();
        settings.adopt(environment);
        settings
    }

    /// Takes over the settings that `environment` has. The run keeps its others, unless the environment is live.
    ///
    /// Returns whether any setting has changed.
    pub(crate) fn adopt(&mut self, environment: &Environment) -> bool {
        let has_other_mocks = (environment.is_live || environment.mocks.is_some())
            && self.mocks.as_ref().map(Arc::as_ptr) != environment.mocks.as_ref().map(Arc::as_ptr);
        if has_other_mocks {
            self.mocks.clone_from(&environment.mocks);
            self.mock_cursor = self.mocks.as_ref().zip(environment.mock_position.as_ref()).map(|(mocks, position)| {
                Box::new(mocks.read_cursor(&position.lock().unwrap_or_else(PoisonError::into_inner)))
            });
        }
        let has_other_model = (environment.is_live || environment.model.is_some()) && self.model != environment.model;
        if has_other_model {
            self.model.clone_from(&environment.model);
        }
        let is_offline = environment.network.map_or(self.is_offline && !environment.is_live, |is_allowed| !is_allowed);
        is_offline != std::mem::replace(&mut self.is_offline, is_offline) || has_other_mocks || has_other_model
    }

    /// Tells an environment whose runs share their position in the mocks how far this run has come.
    pub(crate) fn share_mock_position(&self, environment: &Environment) {
        if let Some((position, cursor)) = environment.mock_position.as_ref().zip(self.mock_cursor.as_ref()) {
            *position.lock().unwrap_or_else(PoisonError::into_inner) = cursor.to_value();
        }
    }

    pub(crate) fn has_mocks(&self) -> bool {
        self.mocks.is_some()
    }

    pub(crate) fn take_mock(&mut self, request: &Request) -> Lookup<'_> {
        match &self.mocks {
            Some(mocks) => mocks.take(request, self.mock_cursor.get_or_insert_default()),
            None => Lookup::Unmocked,
        }
    }

    /// Records that a request has been answered or cancelled. Returns the mock that it has used up, if any.
    pub(crate) fn close(&mut self, id: RequestId) -> Option<(usize, usize)> {
        self.mock_cursor.as_mut()?.close(id)
    }

    /// Finds the provider for a request that has no mock.
    pub(crate) fn provider<'a>(
        &self,
        environment: &'a Environment,
        request: &Request,
    ) -> Option<Cow<'a, Arc<dyn Provider>>> {
        let may_be_remote =
            self.allows_remote() && !self.needs_function(request) && !self.has_forbidden_address(environment, request);
        let mut providers = environment.providers.iter().rev();
        match providers.find(|provider| (may_be_remote || !provider.is_remote()) && provider.serves(request)) {
            None if !self.has_mocks() && host_tools::wildcard_of(request).is_some() => {
                let unserved: Arc<dyn Provider> = Arc::new(Unserved(self.explain_missing(environment, request, false)));
                Some(Cow::Owned(unserved))
            }
            found => found.map(Cow::Borrowed),
        }
    }

    /// Whether the run may use providers that reach outside this process.
    pub(crate) fn allows_remote(&self) -> bool {
        !(self.has_mocks() || self.is_offline)
    }

    /// Lists the tools of a pattern that have mocks, for the agent that has made `request`.
    pub(crate) fn mocked_tools(&self, request: &Request, pattern: ToolPattern<'_>) -> Vec<String> {
        let keys = Vec::from_iter(self.mocks.iter().flat_map(|mocks| mocks.keys()));
        mock_keys::mocked_tools(&keys, request, pattern)
    }

    /// Whether the request would go to a `baseUrl` of the flow's, although the host does not let flows choose addresses.
    fn has_forbidden_address(&self, environment: &Environment, request: &Request) -> bool {
        let has_address = |request: &Request| request.as_model().is_some_and(|model| model.base_url().is_some());
        environment.allows_base_urls != Some(true)
            && has_address(request)
            && has_address(&self.prepare(request.clone(), environment.clock))
    }

    fn needs_function(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Model && self.model == Some(ModelOverride::Function)
    }

    /// Returns the request as its provider must get it, with the run's own model or time zone.
    pub(crate) fn prepare(&self, request: Request, clock: &dyn Clock) -> Request {
        match (request.kind(), &self.model, &self.zone) {
            (RequestKind::Model, Some(ModelOverride::Named { provider, model }), _) => {
                request.with_model(provider, model)
            }
            (RequestKind::Script, _, Some(zone)) => request.with_time_zone(zone.name(clock)),
            _ => request,
        }
    }

    /// Marks an answer with the time at which it came, and with the run's offset from UTC at that time.
    pub(crate) fn with_time(&self, answer: Answer, unix_ms: i64, clock: &dyn Clock) -> Answer {
        let offset = self.zone.as_ref().and_then(|zone| clock.utc_offset(zone, unix_ms));
        offset.into_iter().fold(answer.at(unix_ms), Answer::utc_offset)
    }

    /// Says why nothing serves a request, and what to do about it.
    ///
    /// `no_mock_matches` is true if its node has mocks, but each has a `match` that the request lacks.
    pub(crate) fn explain_missing(
        &self,
        environment: &Environment,
        request: &Request,
        no_mock_matches: bool,
    ) -> MissingSetup {
        let key = mock_keys::simplest_key(request);
        let wanted = match request.as_tool() {
            Some(tool) => format!("the tool `{}`", tool.name()),
            None => format!("{} requests", request.kind().name()),
        };
        let message = if no_mock_matches {
            format!("no mock for `{key}` has a `match` that this request contains")
        } else if self.has_mocks() && environment.mocks.is_none() {
            format!("the run began with mocks, and has none for `{key}`; resume it live, or with other mocks")
        } else if self.has_mocks() {
            format!("there is no mock for `{key}`, and nothing else serves {wanted}")
        } else if self.needs_function(request) {
            "the run began with a model function; give it one again, or resume it live to use the providers".to_owned()
        } else if request.kind() == RequestKind::Tool {
            format!("nothing serves {wanted}; {}, or give `{key}` a mock", environment.missing_tool_hint)
        } else if !self.is_offline && self.has_forbidden_address(environment, request) {
            "this host does not let a flow choose a model's address; allow `baseUrl` with `Host::base_urls`".to_owned()
        } else if self.is_offline {
            format!("nothing serves {wanted}, since the network is off for this run; give `{key}` a mock")
        } else {
            format!("nothing serves {wanted}; give `{key}` a mock")
        };
        MissingSetup(Answer::error(&message).missing_setup())
    }

    /// Returns the settings as a snapshot holds them.
    pub(crate) fn to_value(&self, clock: &dyn Clock) -> Value {
        if self.mocks.is_none() && self.model.is_none() && !self.is_offline && self.zone.is_none() {
            return Value::NULL;
        }
        let model = match &self.model {
            Some(ModelOverride::Named { provider, model }) => {
                vec![provider.as_str().into(), model.as_str().into()].into()
            }
            Some(ModelOverride::Function) => "function".into(),
            None => Value::NULL,
        };
        Value::from(Object::from([
            (MOCKS, self.mocks.as_ref().map_or(Value::NULL, |mocks| mocks.to_value())),
            (UNUSED_MOCKS, self.mock_cursor.as_ref().map_or(Value::NULL, |cursor| cursor.to_value())),
            ("model", model),
            ("offline", self.is_offline.into()),
            ("timeZone", self.zone.as_ref().map_or(Value::NULL, |zone| zone.name(clock).into())),
        ]))
    }

    /// Reads [`to_value`](Self::to_value). Mocks that cannot be read count as empty, so that no request is sent.
    pub(crate) fn from_value(value: &Value, clock: &dyn Clock) -> RunSettings {
        let part = |name| value.get(name).filter(|part| !part.is_null());
        let mocks = part(MOCKS).map(|mocks| Mocks::from_value(mocks).unwrap_or_default());
        let model = part("model").map(|model| match model.to_serde() {
            Ok((provider, model)) => ModelOverride::Named { provider, model },
            Err(_) => ModelOverride::Function,
        });
        RunSettings {
            mock_cursor: mocks
                .as_ref()
                .zip(part(UNUSED_MOCKS))
                .map(|(mocks, cursor)| Box::new(mocks.read_cursor(cursor))),
            mocks: mocks.map(Arc::new),
            model,
            zone: part("timeZone").and_then(Value::as_str).map(|name| Zone::from_name(name, clock)),
            is_offline: part("offline").and_then(Value::as_bool) == Some(true),
        }
    }
}

/// Whether [saved settings](RunSettings::to_value) have mocks.
pub(crate) fn has_mocks(saved: &Value) -> bool {
    saved.get(MOCKS).is_some_and(|mocks| !mocks.is_null())
}

/// Returns [saved settings](RunSettings::to_value) in which these answers of the mocks count as used up.
pub(crate) fn with_used_mocks(saved: Value, used: &[(usize, usize)]) -> Value {
    let Some(mut fields) = saved.as_object().filter(|_| !used.is_empty()).cloned() else { return saved };
    let part = |name| saved.get(name).unwrap_or(&Value::NULL);
    let mocks = Mocks::from_value(part(MOCKS)).unwrap_or_default();
    let mut cursor = mocks.read_cursor(part(UNUSED_MOCKS));
    used.iter().for_each(|&answer| mocks.use_up(&mut cursor, answer));
    fields.insert(UNUSED_MOCKS, cursor.to_value());
    fields.into()
}
