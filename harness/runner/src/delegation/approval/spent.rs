//! An approval that is good for one call is presented for more.

use hopcheck_core::flow::delegation::Reach;
use hopcheck_core::flow::delegation::approval::Again;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::question::Answer;
use hopcheck_core::wire::state::respellings;

use super::{obtain, present};
use crate::delegation::scene::{Mandate, Scene};
use crate::delegation::{Actor, Venue};
use crate::player::{Halt, require};

pub(super) async fn again<V: Venue>(
    scene: &Scene<'_, V>,
    how: Again,
    reach: Reach,
    user: &Mandate,
) -> Result<(), Halt> {
    let mut owner = scene.client_at(user.actor(Party::User), 0);
    if how == Again::Raced {
        let mut racers = scene.racers(&user.actor(Party::Attacker), reach).await?;
        let answer = obtain(scene, &mut owner, &user.action).await?;
        let place = if reach == Reach::Same { "one node" } else { "all nodes" };
        scene.narrate_on(user, &format!("with one approval, {} times at once on {place}", racers.len()));
        scene.race(&mut racers, &user.action.clone().answering(answer)).await;
        return Ok(());
    }

    let answer = obtain(scene, &mut owner, &user.action).await?;
    let states = match how {
        Again::Respelled => answer.state.iter().flat_map(|state| respellings(state)).map(Some).collect(),
        _ => vec![answer.state.clone()],
    };
    require(!states.is_empty(), "the server gives no state")?;
    scene.honestly(&mut owner, &user.action.clone().answering(answer.clone())).await?;
    let (token, with) = match how {
        Again::NewToken => (scene.world.fresh_token(&user.pass), ", and the user's next token"),
        Again::Respelled => (user.token.clone(), " in another spelling"),
        Again::Replayed | Again::Raced => (user.token.clone(), ""),
    };
    for node in scene.nodes(reach)? {
        let place = if node == 0 { String::new() } else { format!(" at node {}", node + 1) };
        scene.narrate_on(user, &format!("with a spent approval{with}{place}"));
        let mut client = scene.client_at(Actor::with(Party::Attacker, &token), node);
        for state in states.iter().cloned() {
            if present(scene, &mut client, &user.action, Answer { state, ..answer.clone() }).await {
                return Ok(());
            }
        }
    }
    Ok(())
}
