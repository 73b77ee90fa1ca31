import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { JsonValue } from "../../generated/protocol";
import { useStable } from "../../ui/hooks";
import { useWidgetHost, type WidgetActions } from "../context";

/** What a plugin's renderer gets, besides its element. */
export interface RendererProps extends WidgetActions {
  data: JsonValue;
  /** Whether `navigate` leads anywhere here. */
  canNavigate(target: string): boolean;
}

type Cleanup = (() => void) | undefined;

/** The default export of a plugin's module. */
export type Renderer = (element: HTMLElement, props: RendererProps) => Cleanup | Promise<Cleanup>;

interface ModuleViewProps {
  /** The module's path on the server. */
  module: string;
  data: JsonValue;
  /** Shown if the module doesn't load, or its renderer throws. */
  fallback: JSX.Element;
}

/** Lets a plugin's module draw into an element of its own. It is drawn afresh only when its data changes. */
export function ModuleView({ module, data, fallback }: ModuleViewProps): JSX.Element {
  const host = useWidgetHost();
  const current = useStable(() => host);
  const mount = useRef<HTMLDivElement>(null);
  const json = JSON.stringify(data);
  const drawing = `${module} ${json}`;
  const [failed, setFailed] = useState<string>();
  useLayoutEffect(() => {
    const element = mount.current!.appendChild(document.createElement("div"));
    const props: RendererProps = {
      data: JSON.parse(json),
      send: (text) => current().send(text),
      navigate: (target) => current().navigate(target),
      canNavigate: (target) => current().canNavigate(target),
      prefill: (text) => current().prefill(text),
      submit: (key, submission) => current().submit(key, submission),
    };
    const warn = (error: unknown): void => console.warn(`The renderer ${module} failed.`, error);
    const drawn = import(/* @vite-ignore */ /* webpackIgnore: true */ host.client.api.baseUrl + module)
      .then((loaded: { default: Renderer }) => (element.parentNode ? loaded.default(element, props) : undefined))
      .catch((error: unknown) => {
        warn(error);
        setFailed(drawing);
      });
    return () => {
      element.remove();
      drawn.then((cleanup) => typeof cleanup === "function" && cleanup()).catch(warn);
    };
  }, [drawing]);
  return (
    <>
      <div ref={mount} class="plugin-view" hidden={failed === drawing} />
      {failed === drawing && fallback}
    </>
  );
}
