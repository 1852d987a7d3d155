//! Lists a caller's tasks, the last to change first, a page at a time (section 3.1.4).

use std::cmp::Reverse;

use chrono::SecondsFormat;

use super::{
    call::Call,
    failure::Failure,
    input,
    model::{ListRequest, State, Task, TaskPage, Timestamp},
    task::Tracked,
};

const DEFAULT_PAGE_SIZE: i32 = 50;
const LARGEST_PAGE_SIZE: i32 = 100;

impl Call<'_> {
    /// A page token is the time of the last task on the page before, which tells nothing of other users' tasks.
    pub fn list(&self, request: &ListRequest) -> Result<TaskPage, Failure> {
        input::check_history_length(request.history_length)?;
        let size = request.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
        Failure::invalid(format!("pageSize must be 1 to {LARGEST_PAGE_SIZE}"))
            .unless((1..=LARGEST_PAGE_SIZE).contains(&size))?;
        let cursor = (!request.page_token.is_empty()).then(|| Timestamp::try_from(request.page_token.clone()));
        let cursor = cursor.transpose().map_err(|_| Failure::invalid("pageToken is not one of ours"))?;

        let tasks = self.agent.tasks.listed_for(&self.caller).into_iter();
        let mut found = Vec::from_iter(tasks.filter_map(|task| Some((changed_if_wanted(&task, request)?, task))));
        found.sort_by_key(|(changed, _)| Reverse(*changed));

        let rest = &found[found.partition_point(|(changed, _)| cursor.is_some_and(|cursor| *changed >= cursor))..];
        let page = &rest[..rest.len().min(size as usize)];
        let last = page.last().filter(|_| page.len() < rest.len());
        Ok(TaskPage {
            tasks: page.iter().map(|(_, task)| shown(task, request)).collect(),
            next_page_token: last.map(|(changed, _)| changed.written(SecondsFormat::Nanos)).unwrap_or_default(),
            page_size: size as u32,
            total_size: found.len() as u32,
        })
    }
}

fn changed_if_wanted(task: &Tracked, request: &ListRequest) -> Option<Timestamp> {
    let (state, changed) = task.standing();
    let is_wanted = (request.context_id.is_empty() || request.context_id == task.context.id)
        && [State::Unspecified, state].contains(&request.status())
        && request.status_timestamp_after.is_none_or(|earliest| earliest <= changed);
    is_wanted.then_some(changed)
}

fn shown(task: &Tracked, request: &ListRequest) -> Task {
    let mut task = task.snapshot().with_history(request.history_length);
    if !request.include_artifacts() {
        task.artifacts.clear();
    }
    task
}
