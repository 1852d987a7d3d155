// The agent's work: a task for every message, completed with the message's text.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { Artifact, TaskState } from "@a2a-js/sdk";
import { AgentEvent } from "@a2a-js/sdk/server";

/** @import { AgentExecutor } from "@a2a-js/sdk/server" */

const WAIT_MS = 60_000;

// Each event is named by the id of a cancelled task.
const cancellations = new EventEmitter();

/**
 * Waits, and tells whether the task was cancelled meanwhile.
 * @param {string} taskId
 */
function waitForCancellation(taskId) {
  return once(cancellations, taskId, { signal: AbortSignal.timeout(WAIT_MS) }).then(
    () => true,
    () => false,
  );
}

/** @param {TaskState} state */
function status(state) {
  return { state, message: undefined, timestamp: new Date().toISOString() };
}

/** @type {AgentExecutor} */
export const echo = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const text = userMessage.parts.map(({ content }) => (content?.$case === "text" ? content.value : "")).join("");
    const about = { taskId, contextId, metadata: undefined };
    const fresh = { id: taskId, contextId, history: [userMessage], artifacts: [], metadata: undefined };
    bus.publish(AgentEvent.task(task ?? { ...fresh, status: status(TaskState.TASK_STATE_SUBMITTED) }));
    bus.publish(AgentEvent.statusUpdate({ ...about, status: status(TaskState.TASK_STATE_WORKING) }));

    if (text === "wait" && (await waitForCancellation(taskId))) {
      bus.publish(AgentEvent.statusUpdate({ ...about, status: status(TaskState.TASK_STATE_CANCELED) }));
      return;
    }
    const artifact = Artifact.fromJSON({ artifactId: randomUUID(), parts: [{ text }] });
    bus.publish(AgentEvent.artifactUpdate({ ...about, artifact, append: false, lastChunk: true }));
    bus.publish(AgentEvent.statusUpdate({ ...about, status: status(TaskState.TASK_STATE_COMPLETED) }));
  },

  async cancelTask(taskId) {
    cancellations.emit(taskId);
  },
};
