import type { Audience, Principal, Role } from "../generated/protocol";

const ROLES: Role[] = ["guest", "member", "admin", "owner"];

/** For hiding controls that would be refused. The server does the enforcing. */
export function hasRole(person: Principal, least: Role | undefined): boolean {
  return least === undefined || ROLES.indexOf(person.role) >= ROLES.indexOf(least);
}

export function mayAnswer(person: Principal, audience: Audience): boolean {
  if (audience.except === person.id) return false;
  const byRole = audience.room || (audience.role !== undefined && hasRole(person, audience.role));
  return (byRole && person.role !== "guest") || audience.people.includes(person.id);
}
