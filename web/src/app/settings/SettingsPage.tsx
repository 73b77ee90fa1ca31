import type { JSX } from "preact";
import { hasRole } from "../../client/roles";
import { Notice } from "../../ui/Notice";
import { Link } from "../router";
import { type SectionProps, SECTIONS } from "./sections";
import "./SettingsPage.css";

/** The sections that this person may use, with the one that the path names, or else the first. */
export function SettingsPage({ section, ...props }: SectionProps & { section?: string }): JSX.Element {
  const sections = SECTIONS.filter(({ role }) => hasRole(props.me, role));
  const current = section === undefined ? sections[0] : sections.find(({ id }) => id === section);
  return (
    <div class="settings-page">
      <div class="settings-layout">
        {sections.length > 1 && (
          <nav aria-label="Settings">
            {sections.map(({ id, title }) => (
              <Link key={id} href={`/settings/${id}`} current={id === current?.id}>
                {title}
              </Link>
            ))}
          </nav>
        )}
        <div class="settings-panel">
          {current ? <current.Panel key={current.id} {...props} /> : <Notice>You have no such settings.</Notice>}
        </div>
      </div>
    </div>
  );
}
