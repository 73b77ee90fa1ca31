// Keeps the reader's place while rows come, go and change height. At the end it follows new content; anywhere else
// it holds the topmost visible row still. Safari has no scroll anchoring of its own, so the browser's is turned off.

/** Scrolling down to within this of the end starts following again. */
const FOLLOW_PX = 48;
/** More rows are asked for when an edge is within this. */
const EDGE_PX = 900;

export interface ScrollPlace {
  atEnd: boolean;
  nearTop: boolean;
  nearBottom: boolean;
}

export class ScrollKeeper {
  private following = true;
  private lastTop = 0;
  private anchor?: { row: HTMLElement; offset: number };
  private readonly observer = new ResizeObserver(() => this.settle());

  /** `content` is the positioned child of `viewport`. Its children with `data-row` are the rows. */
  constructor(
    private readonly viewport: HTMLElement,
    private readonly content: HTMLElement,
    private readonly onMove: (place: ScrollPlace) => void,
  ) {
    viewport.addEventListener("scroll", () => this.settle(), { passive: true });
    this.observer.observe(viewport);
    this.observer.observe(content);
  }

  close(): void {
    this.observer.disconnect();
  }

  /** Whether to keep to the end of the content. */
  follow(following: boolean): void {
    this.following = following;
    this.lastTop = this.viewport.scrollTop;
  }

  /** Call it after each change to the rows, before the browser paints. */
  settle(): void {
    const { viewport, anchor } = this;
    const distance = (): number => viewport.scrollHeight - viewport.clientHeight - viewport.scrollTop;
    // Growing content changes the distance too, so only the reader's own movement starts or stops the following.
    const moved = viewport.scrollTop - this.lastTop;
    const shift = anchor?.row.isConnected ? anchor.row.offsetTop - anchor.offset : 0;
    if (shift === 0 && moved < 0 && distance() > 2) this.following = false;
    if (shift === 0 && moved > 0 && distance() < FOLLOW_PX) this.following = true;

    if (this.following) viewport.scrollTop = viewport.scrollHeight;
    // Where rows above were removed, the browser may already have pulled the position back to the new end.
    else if (shift !== 0) viewport.scrollTop = (distance() <= 1 ? this.lastTop : viewport.scrollTop) + shift;

    const top = (this.lastTop = viewport.scrollTop);
    const rows = [...this.content.querySelectorAll<HTMLElement>(":scope > [data-row]")];
    const row = rows.find((each) => each.offsetTop >= top) ?? rows.at(-1);
    this.anchor = row && { row, offset: row.offsetTop };
    this.onMove({ atEnd: this.following, nearTop: top < EDGE_PX, nearBottom: distance() < EDGE_PX });
  }
}
