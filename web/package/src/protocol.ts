// The types of everything that crosses the wire.

export type * from "../../src/generated/protocol";
