-- Text is kept as bytea, which takes any character and sorts by its bytes, as SQLite's text does.

-- The processes. One is alive while it keeps `seen_at` fresh. `batch` is the last of its transactions that committed.
create table nodes (
    id bigint generated always as identity primary key,
    seen_at timestamptz not null,
    batch bigint not null default 0,
    label bytea
) with (fillfactor = 10);

create table holds (
    name bytea primary key,
    node bigint not null
);

create sequence entity_ids;

create table entities (
    id bigint primary key,
    kind bytea not null,
    name bytea not null,
    owner bytea not null,
    parent bytea,
    depth bigint not null,
    created_at bigint not null,
    updated_at bigint not null,
    seq bigint not null,
    tail bigint not null,
    queued bigint not null,
    holder bigint,
    epoch bigint not null,
    turn bigint not null,
    work_collection bigint,
    work_key bytea,
    crashes bigint not null,
    interrupted boolean not null,
    floor bigint not null default 0,
    unique (kind, name)
) with (fillfactor = 70);
create index entities_by_owner on entities (owner, coalesce(parent, ''), updated_at, id);
create index entities_held on entities (holder) where holder is not null;

create table log (
    entity bigint not null,
    seq bigint not null,
    collection bigint not null,
    key bytea not null,
    operation bigint not null,
    ord bigint not null,
    body bytea not null,
    at bigint not null,
    primary key (entity, seq)
);

-- A logged row has no body of its own: it is in the log, at the row's version.
create table rows (
    entity bigint not null,
    collection bigint not null,
    key bytea not null,
    ord bigint not null,
    version bigint not null,
    body bytea,
    tagged boolean not null,
    rank bytea,
    held boolean not null,
    due bigint,
    primary key (entity, key, collection)
);
create index rows_in_order on rows (entity, collection, ord);
create index rows_queued on rows (entity, rank, ord) where rank is not null;
create index rows_due on rows (due) where due is not null;

create view whole_rows as
select entity, collection, key, ord, version, tagged, rank, held, due, body is null as logged,
    coalesce(body, (select l.body from log l where l.entity = r.entity and l.seq = r.version)) as body
from rows r;

create table tags (
    id bigint generated always as identity,
    tag bytea not null,
    entity bigint not null,
    collection bigint not null,
    key bytea not null,
    primary key (tag, id)
);
create index tags_by_row on tags (entity, collection, key);

-- A random version cannot come round again after a delete or a transfer, as a counter could.
create table records (
    space bytea not null,
    key bytea not null,
    version bigint not null default 1 + (random() * 1e18)::bigint,
    tag bytea,
    expires bigint,
    entity bigint,
    body bytea not null,
    primary key (space, key)
);
create index records_by_tag on records (space, tag, key) where tag is not null;
create index records_expiring on records (expires) where expires is not null;
create index records_by_entity on records (entity) where entity is not null;
