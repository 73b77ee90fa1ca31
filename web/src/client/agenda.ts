// What is waiting for a person, across all conversations.

import type { QuestionList, ScheduleList, ToolGrantList } from "../generated/protocol";
import { shared } from "./followed";

export const questionsOf = shared<QuestionList>("questions");
export const schedulesOf = shared<ScheduleList>("schedules");
export const toolGrantsOf = shared<ToolGrantList>("grants");
