import type { JSX } from "preact";
import type { EntityTypeInfo } from "../generated/protocol";
import { Segmented } from "../ui/Segmented";
import { agentName } from "./names";

interface AgentPickerProps {
  entityTypes: EntityTypeInfo[];
  value: string;
  onChange(type: string): void;
}

export function AgentPicker({ entityTypes, value, onChange }: AgentPickerProps): JSX.Element {
  const options = entityTypes.map(({ name }) => ({ value: name, label: agentName(name) }));
  return <Segmented label="Agent" options={options} value={value} onChange={onChange} />;
}
