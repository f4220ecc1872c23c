//! Connects to a Temporal server.

use anyhow::{Error, Result, anyhow};
use temporalio_client::{Client, ClientOptions, Connection};

/// Connects as Temporal's environment variables and profile say.
pub async fn connect() -> Result<Client> {
    let (connection, client) = ClientOptions::load_from_config(Default::default())
        .map_err(|error| anyhow!("Temporal's settings cannot be read: {error}"))?;
    let address = connection.target.authority().to_owned();
    let connection = Connection::connect(connection).await.map_err(|error| {
        anyhow!("cannot reach Temporal at {address} (TEMPORAL_ADDRESS): {}", Error::from(error).root_cause())
    })?;
    Ok(Client::new(connection, client)?)
}
