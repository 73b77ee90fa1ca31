// Loaded on its own, the first time that a code block is shown.

import { parse, type ParsedToken } from "sugar-high/core";
import { lang, languages } from "sugar-high/lang";

export type Line = readonly ParsedToken[];

/** Splits code into lines of typed tokens. Gives nothing for a language that it does not know. */
export function highlight(code: string, language: string): Line[] | undefined {
  const id = lang(language);
  const config = id === "plaintext" ? undefined : languages.find((known) => known.id === id)?.config;
  return config && parse(code, config).lines.map((line) => line.tokens);
}
