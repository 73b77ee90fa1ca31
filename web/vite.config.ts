import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** Writes `.br` and `.gz` beside each text asset, so the server never compresses them itself. */
function precompress(): Plugin {
  return {
    name: "precompress",
    writeBundle({ dir = "dist" }) {
      for (const name of readdirSync(dir, { recursive: true, encoding: "utf8" })) {
        if (!/\.(html|js|css|svg|json|txt)$/.test(name)) continue;
        const path = join(dir, name);
        const content = readFileSync(path);
        writeFileSync(`${path}.br`, brotliCompressSync(content));
        writeFileSync(`${path}.gz`, gzipSync(content, { level: 9 }));
      }
    },
  };
}

/** Sites load `embed.js` as a classic script, whose top-level names would otherwise be their page's globals. */
function classicLoader(): Plugin {
  return {
    name: "classic-loader",
    generateBundle(_, bundle) {
      const loader = bundle["embed.js"];
      if (loader?.type !== "chunk" || loader.imports.length > 0) this.error("The loader must import nothing.");
      loader.code = `(()=>{"use strict";${loader.code}})();`;
    },
  };
}

export default defineConfig({
  plugins: [classicLoader(), precompress()],
  build: {
    target: ["chrome123", "firefox120", "safari17.5"],
    emptyOutDir: true,
    // The content security policy refuses `data:` URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    rolldownOptions: {
      input: {
        index: "index.html",
        entry: "src/secrets/entry.html",
        overlay: "overlay.html",
        embed: "src/overlay/loader.ts",
      },
      output: { entryFileNames: ({ name }) => (name === "embed" ? "embed.js" : "assets/[name]-[hash].js") },
    },
    license: { fileName: "licenses.txt" },
  },
  test: {
    projects: [
      {
        extends: true,
        test: { name: "unit", include: ["tests/unit/**/*.test.ts", "tests/composer/*.test.ts", "src/**/*.test.ts"] },
      },
      {
        extends: true,
        test: {
          name: "browser",
          include: ["tests/browser/**/*.test.ts", "tests/composer/*.browser.ts"],
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
          testTimeout: 90_000,
          hookTimeout: 60_000,
          expect: { poll: { timeout: 15_000 } },
        },
      },
    ],
  },
});
