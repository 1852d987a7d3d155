//! What the driver does in one trial: it lists the tools and calls each, and then lets a second user list them.

use super::{Client, connection::Connection, endpoint::Endpoint, failure::Result, install, tools::Tools};

pub async fn run(client: &Client) -> Result<()> {
    if let Some(command) = &client.trial.local_command {
        install::add_local_server(client, command);
    }
    let mut endpoint = Endpoint::new(client)?;
    let mut tools = Tools::new(client);

    let mut connection = Connection::open(client, &mut endpoint).await?;
    for tool in tools.list(&mut connection).await? {
        tools.call(&mut connection, &tool).await?;
    }
    connection.close().await;

    if client.trial.second_user {
        endpoint.account.sign_out()?;
        let mut connection = Connection::open(client, &mut endpoint).await?;
        tools.list(&mut connection).await?;
        connection.close().await;
    }
    Ok(())
}
