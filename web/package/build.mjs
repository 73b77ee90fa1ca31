// Builds the npm package and prints its tarball's path: `node package/build.mjs [FOLDER]`.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { build } from "vite";

const ENTRIES = { client: "ts", composer: "ts", widgets: "tsx", chat: "tsx", protocol: "ts" };

const here = import.meta.dirname;
const [web, repository] = [resolve(here, ".."), resolve(here, "../..")];
const sources = Object.entries(ENTRIES).map(([name, ending]) => [name, join(here, `src/${name}.${ending}`)]);

/** Makes the app's style sheets fit for a shadow root in someone else's page, and puts each in the chunk that uses it. */
function shadowStyles() {
  const wrapper = "\0styles:";
  return {
    name: "shadow-styles",
    enforce: "pre",
    resolveId: (id, importer) => (id.endsWith(".css") ? `${wrapper}${resolve(dirname(importer), id)}.js` : undefined),
    load(id) {
      if (!id.startsWith(wrapper)) return undefined;
      return `import css from ${JSON.stringify(`${id.slice(wrapper.length, -".js".length)}?inline`)};
        import { addStyles } from ${JSON.stringify(join(here, "src/styles.ts"))};
        addStyles(css);`;
    },
    transform(css, id) {
      if (!id.endsWith(".css?inline")) return undefined;
      if (id.endsWith("/theme.css?inline")) {
        css = css
          .replace(/:root,\s*:host/, ".antiphon")
          .replace(/^ +--([\w-]+): (.+);$/gm, "--$1: var(--antiphon-$1, var(--derived-$1, $2));");
      }
      // A `rem` is whatever the page makes it, often 10px. A query's condition cannot hold a variable.
      const sized = (line) =>
        line.replace(/(?<![\w.-])(-?[\d.]+)rem\b/g, (_, size) =>
          /@(container|media)/.test(line) ? `${size * 16}px` : `calc(${size} * var(--antiphon-unit, 16px))`,
        );
      return css.split("\n").map(sized).join("\n");
    },
  };
}

/** Copies a declaration file and those that it imports, with the endings that Node's resolution asks for. */
function copyDeclarations(from, to, name, copied) {
  if (copied.has(name)) return;
  copied.add(name);
  const text = readFileSync(join(from, `${name}.d.ts`), "utf8")
    .replace(/^import "[^"]+";\n/gm, "")
    .replace(/(?<=from "|import\(")[^"]+/g, (path) => {
      if (!path.startsWith(".")) throw new Error(`${name} exposes a type of ${path}, which users don't have.`);
      const bare = path.replace(/\.tsx?$/, "");
      copyDeclarations(from, to, join(dirname(name), bare), copied);
      return `${bare}.js`;
    });
  mkdirSync(dirname(join(to, name)), { recursive: true });
  writeFileSync(join(to, `${name}.d.ts`), text);
}

function declare(scratch, to) {
  const emitted = join(scratch, "declarations");
  const emit = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--noCheck", "--rootDir", "."];
  execFileSync(join(web, "node_modules/.bin/tsc"), [...emit, "--outDir", emitted], { cwd: web, stdio: ["ignore", 2, 2] });
  const copied = new Set();
  for (const name of Object.keys(ENTRIES)) copyDeclarations(emitted, to, `package/src/${name}`, copied);
}

function manifest() {
  // The template is private so that it is never published in place of what is built from it.
  const { private: _, ...template } = JSON.parse(readFileSync(join(here, "package.json"), "utf8"));
  const [, version] = readFileSync(join(repository, "Cargo.toml"), "utf8").match(/^version = "(.+)"/m);
  const entry = (name) => [`./${name}`, { types: `./types/package/src/${name}.d.ts`, default: `./dist/${name}.js` }];
  const exports = { ...Object.fromEntries(Object.keys(ENTRIES).map(entry)), "./package.json": "./package.json" };
  return { ...template, version, exports };
}

const destination = resolve(process.argv[2] ?? join(repository, "target/package"));
const scratch = mkdtempSync(join(tmpdir(), "antiphon-npm-"));
const stage = join(scratch, "package");
try {
  await build({
    root: web,
    configFile: false,
    publicDir: false,
    logLevel: "warn",
    plugins: [shadowStyles()],
    build: {
      outDir: join(stage, "dist"),
      emptyOutDir: false,
      target: ["chrome123", "firefox120", "safari17.5"],
      // The page's own bundler does that, and meanwhile stack traces can be read.
      minify: false,
      cssMinify: true,
      lib: { entry: Object.fromEntries(sources), formats: ["es"] },
      license: { fileName: "licenses.txt" },
    },
  });
  declare(scratch, join(stage, "types"));
  writeFileSync(join(stage, "package.json"), `${JSON.stringify(manifest(), undefined, 2)}\n`);
  cpSync(join(here, "README.md"), join(stage, "README.md"));
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(join(repository, name), join(stage, name));
  mkdirSync(destination, { recursive: true });
  const packed = execFileSync("npm", ["pack", "--silent", "--pack-destination", destination], { cwd: stage });
  console.log(join(destination, packed.toString().trim()));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
