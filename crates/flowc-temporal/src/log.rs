//! Sends the log of Temporal's SDK to stderr.

use std::fmt::Debug;

use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, Layer, fmt};

/// `RUST_LOG` overrides the level.
pub fn init(level: &str) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| level.into());
    let output = fmt::layer().with_ansi(false).with_writer(std::io::stderr);
    tracing_subscriber::registry().with(filter).with(WithoutDroppedQueries).with(output).init();
}

/// A client drops its query once the outcome arrives. That is harmless, but the SDK warns of it.
struct WithoutDroppedQueries;

impl<S: Subscriber> Layer<S> for WithoutDroppedQueries {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let mut is_dropped = false;
        event.record(&mut |field: &Field, value: &dyn Debug| {
            is_dropped |= field.name() == "message" && format!("{value:?}").starts_with("Query not found");
        });
        !is_dropped
    }
}
