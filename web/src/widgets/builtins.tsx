import { deferred } from "../ui/deferred";
import { Notice } from "../ui/Notice";
import { ChoiceWidget } from "./ChoiceWidget";
import { CodeBlock } from "./CodeBlock";
import { useWidgetHost } from "./context";
import { FollowupsWidget } from "./FollowupsWidget";
import { FormWidget } from "./form/FormWidget";
import { Markdown, PlainText } from "./markdown/Markdown";
import { PermissionWidget } from "./PermissionWidget";
import "./people";
import { PluginWidget } from "./plugins/PluginWidget";
import { registerWidget } from "./registry";
import { SettingsCard } from "./settings";
import { UiWidget } from "./ui";

registerWidget("text", ({ segment, streaming }) =>
  segment.plain ? <PlainText text={segment.text} /> : <Markdown text={segment.text} streaming={streaming} />,
);
registerWidget("code", ({ segment }) => <CodeBlock text={segment.text} language={segment.language} />);
registerWidget("note", ({ segment }) => <Notice>{segment.text}</Notice>);
registerWidget("config", ({ segment }) => <SettingsCard client={useWidgetHost().client} id={segment.pluginId} />);
registerWidget("plugin", PluginWidget);
registerWidget("choice", ChoiceWidget);
registerWidget("followups", FollowupsWidget);
registerWidget("permission", PermissionWidget);
registerWidget(
  "task",
  deferred(async () => (await import("./task/TaskWidget")).TaskWidget),
);
registerWidget("form", FormWidget);
registerWidget(
  "secret",
  deferred(async () => (await import("./secret/SecretWidget")).SecretWidget),
);
registerWidget("ui", UiWidget);
