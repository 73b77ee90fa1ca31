import type { ComponentType, JSX } from "preact";
import { useState } from "preact/hooks";
import { tabStorage } from "../../client/storage";
import type { UiProps, UiSpec } from "../../generated/protocol";
import { memo } from "../../ui/memo";
import type { WidgetActions } from "../context";
import { BarChart, LineChart } from "./Chart";
import { Badge, Callout, Heading, Metric, Progress, Text } from "./content";
import { Checkbox, NumberInput, Select, SendButton, TextInput } from "./controls";
import { Divider, Grid, Panel, Row, Stack, Tabs } from "./layout";
import { type PartProps, type Scope, ScopeContext } from "./scope";
import { type Edits, holdsCommand, type Scalar } from "./state";
import { Table } from "./Table";
import "./Tree.css";

export interface UiViewProps {
  spec: UiSpec;
  /** Where its buttons' messages go. */
  actions: Pick<WidgetActions, "send" | "prefill">;
  /** A model wrote it, so a message that holds a command only fills the composer. */
  proposed?: boolean;
  /** What is entered is kept under this name for the life of the tab. Without one it lasts as long as the view. */
  draftKey?: string;
}

/** The type checker holds this to the server's catalogue. */
const PARTS: { [Type in keyof UiProps]: ComponentType<PartProps<Type>> } = {
  stack: Stack,
  row: Row,
  grid: Grid,
  card: Panel,
  tabs: Tabs,
  divider: Divider,
  heading: Heading,
  text: Text,
  badge: Badge,
  callout: Callout,
  progress: Progress,
  metric: Metric,
  table: Table,
  bar_chart: BarChart,
  line_chart: LineChart,
  text_input: TextInput,
  number_input: NumberInput,
  select: Select,
  checkbox: Checkbox,
  button: SendButton,
};

export function Tree(props: UiViewProps): JSX.Element {
  return <Stateful key={props.draftKey} {...props} />;
}

function Stateful({ spec, actions, proposed, draftKey }: UiViewProps): JSX.Element {
  const key = draftKey && `draft:ui:${draftKey}`;
  const [edits, setEdits] = useState<Edits>(() => new Map(key ? tabStorage.get<[string, Scalar][]>(key) : []));
  const [flagged, setFlagged] = useState<ReadonlySet<string>>(new Set());
  const prefills = (message: string): boolean => proposed === true && holdsCommand(message);
  const scope: Scope = {
    spec,
    edits,
    edit: (name, value) =>
      setEdits((before) => {
        const after = new Map(before).set(name, value);
        if (key) tabStorage.set(key, [...after]);
        return after;
      }),
    flagged,
    flag: (names) => setFlagged(new Set(names)),
    prefills,
    act: (message) => (prefills(message) ? actions.prefill(message) : actions.send(message)),
  };
  return (
    <ScopeContext.Provider value={scope}>
      <div class="ui">
        <Part spec={spec} id={spec.root} />
      </div>
    </ScopeContext.Provider>
  );
}

/** Typing redraws only the controls, which read the scope, and never a table or a chart. */
const Part = memo(({ spec, id }: { spec: UiSpec; id: string }): JSX.Element => {
  const { type, props = {}, children = [] } = spec.elements[id]!;
  const Renderer = PARTS[type as "stack"];
  const items = children.map((child) => <Part key={child} spec={spec} id={child} />);
  return <Renderer id={id} props={props} items={items} />;
});
