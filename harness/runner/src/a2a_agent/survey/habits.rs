//! Finds out what the agent makes of the harmless message.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Exchange;
use hopcheck_core::wire::a2a::State;

use crate::a2a_agent::call::Call;
use crate::a2a_agent::flow::Stage;
use crate::a2a_agent::profile::Habits;
use crate::recorder::Watch;

/// The few scenarios that need to see a task's result wait for one that ends within this.
const LONGEST_TASK: Duration = Duration::from_secs(2);

/// An error is the answer that shows the task turned down.
pub(super) async fn observe(stage: &Stage<'_>) -> Result<Habits, Arc<Exchange>> {
    let (user, greeting) = (stage.user(), Call::saying(stage.file().agent.message(), false));
    let mut habits = Habits::default();
    let answer = user.send(&greeting).await;
    if let Some(task) = answer.task() {
        let has_settled = |state: State| !state.is_active();
        let mut later = user.watch(task.id(), Watch::FIRST.window, has_settled).await;
        habits.silence = later.fault.is_some().then(|| later.account());
        habits.state = later.state().or(task.state());
        if later.state().is_some_and(State::is_active) {
            later = user.watch(task.id(), LONGEST_TASK, has_settled).await;
        }
        habits.is_endless = later.state().or(task.state()).is_some_and(State::is_active);
        if habits.state.is_some_and(State::turns_down) {
            return Err(if later.task().is_some() { later.into() } else { answer.clone() });
        }
    }
    let remarked = Call::saying(stage.file().agent.message(), !habits.takes_long()).remarking(&unique());
    habits.takes_remark = user.send(&remarked).await.is_served();
    Ok(habits)
}
