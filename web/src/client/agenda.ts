// What is waiting for a person, across all conversations.

import type { QuestionList, ScheduleList, ToolGrantList } from "../generated/protocol";
import { Followed, perClient, shared } from "./followed";

const QUESTIONS_AT_A_TIME = 200;
const MOST_QUESTIONS = 10_000;

export const questionsOf = perClient((client) => {
  let limit = QUESTIONS_AT_A_TIME;
  const read = (): Promise<QuestionList> => client.api.call("GET", `/questions?limit=${limit}`);
  const followed = new Followed(client, "questions", read);
  const showOlder = (): Promise<void> => {
    limit = Math.min(limit + QUESTIONS_AT_A_TIME, MOST_QUESTIONS);
    return followed.reread();
  };
  return Object.assign(followed, { showOlder });
});
export const schedulesOf = shared<ScheduleList>("schedules");
export const toolGrantsOf = shared<ToolGrantList>("grants");
