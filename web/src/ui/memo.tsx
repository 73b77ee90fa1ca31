import { Component, type ComponentChildren, type ComponentType, type FunctionComponent } from "preact";

/** Skips rendering while every prop keeps its identity. `preact/compat` has this too, but changes how events work. */
export function memo<Props extends object>(Inner: FunctionComponent<Props>): ComponentType<Props> {
  return class extends Component<Props> {
    override shouldComponentUpdate(next: Props): boolean {
      const previous: Props = this.props;
      const names = Object.keys({ ...previous, ...next }) as (keyof Props)[];
      return names.some((name) => previous[name] !== next[name]);
    }

    override render(props: Props): ComponentChildren {
      return <Inner {...props} />;
    }
  };
}
