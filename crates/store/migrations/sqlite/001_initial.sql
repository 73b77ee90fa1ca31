-- AUTOINCREMENT, because offsets hold the id and must never match a later entity.
create table entities (
    id integer primary key autoincrement,
    kind text not null,
    name text not null,
    owner text not null,
    parent text,
    depth integer not null,
    created_at integer not null,
    updated_at integer not null,
    seq integer not null default 0,
    tail integer not null default 0,
    queued integer not null default 0,
    held integer not null default 0,
    epoch integer not null default 0,
    turn integer not null default 0,
    work_collection integer,
    work_key text,
    crashes integer not null default 0,
    interrupted integer not null default 0,
    floor integer not null default 0
) strict;
create unique index entities_by_name on entities (kind, name);
create index entities_by_owner on entities (owner, parent, updated_at);
create index entities_held on entities (id) where held;

-- Each body is stored once, at the end of this table. The log and the rows only point at it.
create table bodies (
    id integer primary key,
    body text not null
) strict;

create table log (
    entity integer not null,
    seq integer not null,
    collection integer not null,
    key text not null,
    operation integer not null,
    ord integer not null,
    body integer not null,
    at integer not null,
    primary key (entity, seq)
) strict, without rowid;

-- A commit costs by the pages that it touches. Keys come before collections, so that a turn's rows share a page, and
-- the busiest collections are paged through the log, so that they need no index of their own.
create table rows (
    entity integer not null,
    collection integer not null,
    key text not null,
    ord integer not null,
    version integer not null,
    body integer not null,
    logged integer not null,
    tagged integer not null,
    rank text,
    held integer not null,
    due integer,
    primary key (entity, key, collection)
) strict, without rowid;
create index rows_in_order on rows (entity, collection, ord) where collection > 2;
create index rows_queued on rows (entity, rank, ord) where rank is not null;
create index rows_due on rows (due) where due is not null;

-- A row's tags are found by its body, whose id only grows, so a batch of commits shares the pages that it touches here.
create table tags (
    id integer primary key,
    tag text not null,
    entity integer not null,
    collection integer not null,
    key text not null,
    body integer not null
) strict;
create index tags_by_name on tags (tag);
create index tags_by_body on tags (body);

create table records (
    space text not null,
    key text not null,
    version integer not null,
    tag text,
    expires integer,
    entity integer,
    body blob not null
) strict;
create unique index records_by_key on records (space, key);
create index records_by_tag on records (space, tag, key) where tag is not null;
create index records_expiring on records (expires) where expires is not null;
create index records_by_entity on records (entity) where entity is not null;
