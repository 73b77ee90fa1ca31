// Keeps the reader's place while rows come, go and change height. At the end it follows new content; anywhere else
// it holds the topmost visible row still. Safari has no scroll anchoring of its own, so the browser's is turned off.

/** Scrolling down to within this of the end starts following again. */
const FOLLOW_PX = 48;
/** More rows are asked for when an edge is within this. */
const EDGE_PX = 900;
/** Room above a held row, for the end of what it answers. */
const HEADROOM_PX = 72;
/** WebKitGTK can jump back to the top this soon after the rows first need scrolling. */
const RESET_MS = 500;

export interface ScrollPlace {
  atEnd: boolean;
  nearTop: boolean;
  nearBottom: boolean;
}

export class ScrollKeeper {
  private following = true;
  private lastTop = 0;
  private hasFitted = false;
  private overflowsSince?: number;
  private anchor?: { row: HTMLElement; offset: number };
  /** Following stops short of the end, where that would hide the start of this row. */
  private held?: HTMLElement;
  /** The first layout is slow. It is left to the first frame, so as not to lengthen the task that made the rows. */
  private laidOut = false;
  private readonly observer = new ResizeObserver(() => {
    this.laidOut = true;
    this.settle();
  });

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
    this.held = undefined;
    this.lastTop = this.viewport.scrollTop;
  }

  /** Whether to keep the start of the last row in view, until the reader moves. */
  holdLast(holding: boolean): void {
    this.held = holding && this.following ? this.rows().at(-1) : undefined;
  }

  /** Call it after each change to the rows, before the browser paints. */
  settle(): void {
    if (!this.laidOut) return;
    const { viewport, anchor } = this;
    const distance = (): number => viewport.scrollHeight - viewport.clientHeight - viewport.scrollTop;
    // Growing content changes the distance too, so only the reader's own movement starts or stops the following.
    const now = performance.now();
    this.overflowsSince = viewport.scrollHeight > viewport.clientHeight ? (this.overflowsSince ?? now) : undefined;
    const wasReset = viewport.scrollTop === 0 && this.hasFitted && now - (this.overflowsSince ?? now) < RESET_MS;
    this.hasFitted ||= this.overflowsSince === undefined && this.rows().length > 0;
    const moved = wasReset ? 0 : viewport.scrollTop - this.lastTop;
    const shift = anchor?.row.isConnected ? anchor.row.offsetTop - anchor.offset : 0;
    if (shift === 0 && (moved < 0 || (moved > 0 && this.held)) && distance() > 2) this.following = false;
    // A form that folds away can bring the end into view without any movement.
    if (shift === 0 && distance() < (moved > 0 ? FOLLOW_PX : 1)) this.following = true;
    if (shift === 0 && (moved > 0 || !this.following)) this.held = undefined;

    if (this.following) viewport.scrollTop = this.held ? this.held.offsetTop - HEADROOM_PX : viewport.scrollHeight;
    // Where rows above were removed, the browser may already have pulled the position back to the new end.
    else if (shift !== 0) viewport.scrollTop = (distance() <= 1 ? this.lastTop : viewport.scrollTop) + shift;

    const top = (this.lastTop = viewport.scrollTop);
    const rows = this.rows();
    const row = rows.find((each) => each.offsetTop >= top) ?? rows.at(-1);
    this.anchor = row && { row, offset: row.offsetTop };
    this.onMove({ atEnd: this.following, nearTop: top < EDGE_PX, nearBottom: distance() < EDGE_PX });
  }

  private rows(): HTMLElement[] {
    return [...this.content.querySelectorAll<HTMLElement>(":scope > [data-row]")];
  }
}
