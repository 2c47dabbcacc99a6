SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.api_keys (
    id bigint NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    actions text NOT NULL,
    author text NOT NULL,
    created_at bigint NOT NULL,
    revoked_at bigint NOT NULL,
    replaced boolean NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE public.charges (
    series bigint NOT NULL,
    key bytea NOT NULL,
    at bigint NOT NULL,
    id bigint NOT NULL,
    shape bigint NOT NULL,
    version bigint NOT NULL,
    amount bigint NOT NULL,
    net bigint NOT NULL,
    member bigint NOT NULL,
    ends_at bigint NOT NULL,
    cap bigint NOT NULL,
    burst bigint NOT NULL,
    used bigint NOT NULL,
    cost bigint NOT NULL,
    degraded boolean NOT NULL,
    policy text NOT NULL,
    op text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    request_id text NOT NULL,
    attrs text NOT NULL
);
CREATE TABLE public.counters (
    series bigint NOT NULL,
    key bytea NOT NULL,
    shape bigint NOT NULL,
    state bytea NOT NULL,
    ends_at bigint NOT NULL,
    era bigint NOT NULL
);
CREATE TABLE public.decisions (
    at bigint NOT NULL,
    id bigint NOT NULL,
    cost bigint,
    max_wait bigint NOT NULL,
    partial boolean NOT NULL,
    allowed boolean NOT NULL,
    op text NOT NULL,
    action text NOT NULL,
    subject bytea NOT NULL,
    request_id text NOT NULL,
    attrs text NOT NULL,
    verdict text NOT NULL
);
CREATE TABLE public.deliveries (
    webhook text NOT NULL,
    id text NOT NULL,
    event text NOT NULL,
    at bigint NOT NULL,
    body text NOT NULL,
    state text NOT NULL,
    attempts bigint NOT NULL,
    next_at bigint NOT NULL,
    outcome text NOT NULL
);
CREATE TABLE public.exceptions (
    policy text NOT NULL,
    key bytea NOT NULL,
    kind text NOT NULL,
    starts_at bigint NOT NULL,
    ends_at bigint NOT NULL,
    amount bigint NOT NULL,
    burst bigint NOT NULL,
    step bigint NOT NULL,
    shadow boolean NOT NULL,
    removed boolean NOT NULL,
    author text NOT NULL,
    reason text NOT NULL,
    saved_at bigint NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE public.history (
    id bigint NOT NULL,
    saved_at bigint NOT NULL,
    author text NOT NULL,
    kind text NOT NULL,
    verb text NOT NULL,
    name text NOT NULL,
    key bytea,
    reason text NOT NULL,
    detail text NOT NULL
);
CREATE TABLE public.jobs (
    id bigint NOT NULL,
    kind text NOT NULL,
    period bigint,
    state text NOT NULL,
    author text NOT NULL,
    at bigint NOT NULL,
    ended_at bigint NOT NULL,
    alive_at bigint NOT NULL,
    cancelled boolean NOT NULL,
    detail text NOT NULL,
    findings text NOT NULL
);
CREATE TABLE public.links (
    value bytea NOT NULL,
    attribute bytea NOT NULL,
    subject bytea NOT NULL,
    action bytea NOT NULL,
    first_at bigint NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.mentions (
    value bytea NOT NULL,
    at bigint NOT NULL,
    id bigint NOT NULL
);
CREATE TABLE public.policies (
    name text NOT NULL,
    version bigint NOT NULL,
    revision bigint NOT NULL
);
CREATE TABLE public.policy_versions (
    name text NOT NULL,
    version bigint NOT NULL,
    series bigint NOT NULL,
    shape bigint NOT NULL,
    spec text NOT NULL,
    deleted boolean NOT NULL,
    author text NOT NULL,
    reason text NOT NULL,
    saved_at bigint NOT NULL
);
CREATE TABLE public.recorders (
    id bigint NOT NULL,
    batch bigint NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE public.replicas (
    id text NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE public.revision (
    revision bigint NOT NULL,
    last_entry bigint NOT NULL
);
CREATE TABLE public.samples (
    action text NOT NULL,
    form bigint NOT NULL,
    at bigint NOT NULL,
    subject text NOT NULL,
    cost bigint NOT NULL,
    attrs text NOT NULL
);
CREATE TABLE public.schema_migrations (
    version bigint NOT NULL,
    dirty boolean NOT NULL
);
CREATE TABLE public.sessions (
    hash bytea NOT NULL,
    key_id bigint NOT NULL,
    ends_at bigint NOT NULL
);
CREATE TABLE public.tallies (
    kind bigint NOT NULL,
    at bigint NOT NULL,
    policy bytea NOT NULL,
    key bytea NOT NULL,
    count bigint NOT NULL,
    last_at bigint NOT NULL
);
CREATE TABLE public.totals (
    grain bigint NOT NULL,
    kind text NOT NULL,
    at bigint NOT NULL,
    name text NOT NULL,
    decisions bigint NOT NULL,
    allowed bigint NOT NULL,
    refused bigint NOT NULL,
    shadow bigint NOT NULL,
    degraded bigint NOT NULL,
    failed bigint NOT NULL,
    no_policy bigint NOT NULL,
    folded bigint NOT NULL
);
CREATE TABLE public.webhooks (
    name text NOT NULL,
    url text NOT NULL,
    secret text NOT NULL,
    events text NOT NULL,
    spike_min bigint NOT NULL,
    author text NOT NULL,
    at bigint NOT NULL,
    last_entry bigint NOT NULL
);
INSERT INTO public.api_keys VALUES (1798909236295, '\x2bfff5dd956e6d76d7b25d43a1f334ac2911fdd9ad96e7bc1b90101b7ac4c552', 'admin', 'admin', '[]', 'freqcap', 5680670400000, 0, false, 1798909236296);
INSERT INTO public.charges VALUES (1798909236302, '\x737472696b657200', 5680670400000, 3199933734952206, 1798909236302, 1, 1, 1, 0, 5680756800000, 1, 0, 1, 1, false, 'ladder', 'consume', 'ladder', 'striker', '', '{"call":""}');
INSERT INTO public.charges VALUES (1798909236303, '\x706172746e657200', 5680670400000, 3199933734952210, 1798909236303, 1, 1, 1, 0, 5680756800000, 50, 0, 1, 1, false, 'durable-fixed', 'consume', 'durable-fixed', 'partner', '', '{"call":""}');
INSERT INTO public.charges VALUES (1798909236303, '\x726570656174657200', 5680670400000, 3199933734952212, 1798909236303, 1, 1, 1, 0, 5680756800000, 2, 0, 1, 1, false, 'durable-fixed', 'consume', 'durable-fixed', 'repeater', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236303, '\x66756c6c00', 5680670400000, 3199933734952216, 1798909236303, 1, 1, 1, 0, 5680756800000, 2, 0, 1, 1, false, 'durable-fixed', 'consume', 'durable-fixed', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236304, '\x66756c6c00', 5680670400000, 3199933734952218, 1798909236304, 1, 1, 1, 0, 5680713600000, 2, 0, 1, 1, false, 'durable-calendar', 'consume', 'durable-calendar', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236305, '\x66756c6c00', 5680670400000, 3199933734952220, 1798909236305, 1, 1, 1, 0, 5680756800000, 2, 0, 1, 1, false, 'durable-sliding', 'consume', 'durable-sliding', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236306, '\x66756c6c00', 5680670400000, 3199933734952222, 1798909236306, 1, 1, 1, 0, 5680778400000, 2, 0, 1, 1, false, 'durable-slices', 'consume', 'durable-slices', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236307, '\x66756c6c00', 5680670400000, 3199933734952224, 1798909236307, 1, 1, 1, 2527075735324602, 5680756800000, 2, 0, 1, 1, false, 'durable-distinct', 'consume', 'durable-distinct', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236308, '\x66756c6c00', 5680670400000, 3199933734952226, 1798909236308, 1, 1, 1, 0, 5680713600000, 2, 0, 1, 1, false, 'durable-token', 'consume', 'durable-token', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236309, '\x66756c6c00', 5680670400000, 3199933734952228, 1798909236309, 1, 1, 1, 0, 5680683000000, 24, 0, 3, 1, false, 'durable-warmup', 'record', 'durable-warmup', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236310, '\x66756c6c00', 5680670400000, 3199933734952230, 1798909236310, 1, 1, 1, 0, 5680713600000, 2, 0, 1, 1, false, 'durable-leaky', 'record', 'durable-leaky', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236311, '\x66756c6c00', 5680670400000, 3199933734952232, 1798909236311, 1, 1, 1, 0, 5680756800000, 2, 0, 1, 1, false, 'durable-concurrency', 'consume', 'durable-concurrency', 'full', 'first', '{"call":"first"}');
INSERT INTO public.charges VALUES (1798909236303, '\x66756c6c00', 5680670460000, 3199933734952252, 1798909236303, 1, 1, 1, 0, 5680756800000, 2, 0, 2, 1, false, 'durable-fixed', 'consume', 'durable-fixed', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236304, '\x66756c6c00', 5680670460000, 3199933734952254, 1798909236304, 1, 1, 1, 0, 5680713600000, 2, 0, 2, 1, false, 'durable-calendar', 'consume', 'durable-calendar', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236305, '\x66756c6c00', 5680670460000, 3199933734952256, 1798909236305, 1, 1, 1, 0, 5680756860000, 2, 0, 2, 1, false, 'durable-sliding', 'consume', 'durable-sliding', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236306, '\x66756c6c00', 5680670460000, 3199933734952258, 1798909236306, 1, 1, 1, 0, 5680778400000, 2, 0, 2, 1, false, 'durable-slices', 'consume', 'durable-slices', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236307, '\x66756c6c00', 5680670460000, 3199933734952260, 1798909236307, 1, 1, 1, 22710367995812, 5680756860000, 2, 0, 2, 1, false, 'durable-distinct', 'consume', 'durable-distinct', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236308, '\x66756c6c00', 5680670460000, 3199933734952262, 1798909236308, 1, 1, 1, 0, 5680756800000, 2, 0, 2, 1, false, 'durable-token', 'consume', 'durable-token', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236309, '\x66756c6c00', 5680670460000, 3199933734952264, 1798909236309, 1, 1, 1, 0, 5680692000000, 24, 0, 4, 1, false, 'durable-warmup', 'record', 'durable-warmup', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236310, '\x66756c6c00', 5680670460000, 3199933734952266, 1798909236310, 1, 1, 1, 0, 5680756800000, 2, 0, 2, 1, false, 'durable-leaky', 'record', 'durable-leaky', 'full', 'second', '{"call":"second"}');
INSERT INTO public.charges VALUES (1798909236311, '\x66756c6c00', 5680670460000, 3199933734952268, 1798909236311, 1, 1, 1, 0, 5680756860000, 2, 0, 2, 1, false, 'durable-concurrency', 'consume', 'durable-concurrency', 'full', 'second', '{"call":"second"}');
INSERT INTO public.counters VALUES (1798909236302, '\x737472696b657200', 1798909236302, '\x31', 5680756800000, 0);
INSERT INTO public.counters VALUES (1798909236303, '\x706172746e657200', 1798909236303, '\x31', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x72657065617465720064757261626c652d666978656400666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442283a2743a5bc264300000000008054400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02021a64757261626c652d666978656412726570656174657200029ed1c4f5da689ed1c4f5da68040000000480f0b2520000000000000000000000000000f03f0000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (1798909236303, '\x726570656174657200', 1798909236303, '\x31', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d666978656400666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442303a2743a5bc264300000000008053400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02021a64757261626c652d66697865640a66756c6c00029ed1c4f5da689ed1c4f5da68040000000480f0b2520000000000000000000000000000f03f0000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (1798909236308, '\x66756c6c00', 1798909236308, '\x000000000000f03f000000001d9294410080216189aa94420000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d63616c656e64617200666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442343a2743a5bc26430000000000c055400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02022064757261626c652d63616c656e6461720a66756c6c0002a0d1c4f5da68a0d1c4f5da68040000000480f0b25280b0d4ced4ca0200000000000000000000000000f03f000030aa93aa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d746f6b656e007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa94428c3a2743a5bc26430000000000c0534000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02021a64757261626c652d746f6b656e0a66756c6c0002a8d1c4f5da68a8d1c4f5da68040000000480f0b252000000000000000000000000000000400000e8f69daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d736c6964696e6700666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442383a2743a5bc264300000000000054400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02021e64757261626c652d736c6964696e670a66756c6c0002a2d1c4f5da68a2d1c4f5da68040000000480f0b2520000000000000000000000000000f03f0000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d736c6963657300666972737400', 0, '\x0000e8f69daa94420000e8f69daa94423c3a2743a5bc26430000000000c053400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02021c64757261626c652d736c696365730a66756c6c0002a4d1c4f5da68a4d1c4f5da68040000000480f0b2520000000000000000000000000000f03f0000441da3aa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d7761726d7570007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442903a2743a5bc2643000000000000544000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02121c64757261626c652d7761726d75700a66756c6c0002aad1c4f5da68aad1c4f5da68300000000280f0b252000000000000000000000000000010400000d4838eaa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d64697374696e637400666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442403a2743a5bc264300000000000056400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02022064757261626c652d64697374696e63740a66756c6c0002a6d1c4f5da68a6d1c4f5da68040000f49eb2b89597fd080480f0b2520000000000000000000000000000f03f0000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (1798909236309, '\x66756c6c00', 1798909236309, '\x0080216189aa944200000000f4596b410000000040775b410000d4838eaa9442000000000000f03f00000000709954410000000040774b41', 5680692000000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d746f6b656e00666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442443a2743a5bc264300000000008053400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02021a64757261626c652d746f6b656e0a66756c6c0002a8d1c4f5da68a8d1c4f5da68040000000480f0b2520000000000000000000000000000f03f000030aa93aa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d7761726d757000666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442483a2743a5bc26430000000000c053400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02121c64757261626c652d7761726d75700a66756c6c0002aad1c4f5da68aad1c4f5da68300000000280f0b252000000000000000000000000000008400000835e8caa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d6c65616b7900666972737400', 0, '\x0000e8f69daa94420000e8f69daa94424c3a2743a5bc264300000000008053400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02121a64757261626c652d6c65616b790a66756c6c0002acd1c4f5da68acd1c4f5da68040000000480f0b2520000000000000000000000000000f03f000030aa93aa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d636f6e63757272656e637900666972737400', 0, '\x0000e8f69daa94420000e8f69daa9442503a2743a5bc264300000000000055400080f8baa5d4ca0202207b2263616c6c223a226669727374227d02022664757261626c652d636f6e63757272656e63790a66756c6c0002aed1c4f5da68aed1c4f5da68040000000480f0b2520000000000000000000000000000f03f0000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d6669786564007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442783a2743a5bc26430000000000c0534000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02021a64757261626c652d66697865640a66756c6c00029ed1c4f5da689ed1c4f5da68040000000480f0b252000000000000000000000000000000400000e8f69daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236303, '\x66756c6c00', 1798909236303, '\x32', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d63616c656e646172007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa94427c3a2743a5bc2643000000000000564000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02022064757261626c652d63616c656e6461720a66756c6c0002a0d1c4f5da68a0d1c4f5da68040000000480f0b25280b0d4ced4ca02000000000000000000000000000040000030aa93aa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236304, '\x66756c6c00', 1798909236304, '\x32', 5680713600000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d736c6964696e67007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442803a2743a5bc2643000000000040544000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02021e64757261626c652d736c6964696e670a66756c6c0002a2d1c4f5da68a2d1c4f5da68040000000480f0b25200000000000000000000000000000040008091fa9daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236305, '\x66756c6c00', 1798909236305, '\x0000e8f69daa9442000000000000f03f008091fa9daa9442000000000000f03f0000000000000000000000000000004000000000000000400000e8f69daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236306, '\x66756c6c00', 1798909236306, '\x0000441da3aa944200000000000000400000000000000000000000000000f03f00000000000000400000441da3aa9442', 5680778400000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d736c69636573007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442843a2743a5bc2643000000000000544000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02021c64757261626c652d736c696365730a66756c6c0002a4d1c4f5da68a4d1c4f5da68040000000480f0b252000000000000000000000000000000400000441da3aa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d64697374696e6374007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442883a2743a5bc2643000000000000564000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02022064757261626c652d64697374696e63740a66756c6c0002a6d1c4f5da68a6d1c4f5da68040000c89ed6b6f5a90a0480f0b25200000000000000000000000000000040008091fa9daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236307, '\x66756c6c00', 1798909236307, '\x0000e8f69daa9442748f0c57b9f42143000000000000f03f008091fa9daa944200a4c76aaba7b442000000000000f03f', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236310, '\x66756c6c00', 1798909236310, '\x000000000000f03f000000001d9294410080216189aa94420000e8f69daa9442', 5680756800000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d6c65616b79007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442943a2743a5bc26430000000000c0534000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02121a64757261626c652d6c65616b790a66756c6c0002acd1c4f5da68acd1c4f5da68040000000480f0b252000000000000000000000000000000400000e8f69daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (0, '\x66756c6c0064757261626c652d636f6e63757272656e6379007365636f6e6400', 0, '\x008091fa9daa9442008091fa9daa9442983a2743a5bc2643000000000040554000c0a1c2a5d4ca0202227b2263616c6c223a227365636f6e64227d02022664757261626c652d636f6e63757272656e63790a66756c6c0002aed1c4f5da68aed1c4f5da68040000000480f0b25200000000000000000000000000000040008091fa9daa9442', 5680756860000, 0);
INSERT INTO public.counters VALUES (1798909236311, '\x66756c6c00', 1798909236311, '\x0000e8f69daa9442000000000000f03f008091fa9daa9442000000000000f03f0000000000000000000000000000004000000000000000400000e8f69daa9442', 5680756860000, 0);
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193626, NULL, 0, false, true, 'consume', 'ladder', '\x737472696b6572', '', '{"call":""}', '{"marks":[{"p":"ladder","v":1,"k":["striker"],"l":1,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193627, NULL, 0, false, false, 'consume', 'ladder', '\x737472696b6572', '', '{"call":""}', '{"reason":"banned","retry":604800000,"marks":[{"p":"ladder","v":1,"k":["striker"],"l":1,"u":1,"r":true,"b":true}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193628, NULL, 0, false, true, 'consume', 'durable-fixed', '\x706172746e6572', '', '{"call":""}', '{"marks":[{"p":"durable-fixed","v":1,"k":["partner"],"l":50,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193629, NULL, 0, false, true, 'consume', 'durable-fixed', '\x7265706561746572', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-fixed","v":1,"k":["repeater"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193630, NULL, 0, false, true, 'consume', 'redis-fixed', '\x706172746e6572', '', '{"call":""}', '{"marks":[{"p":"redis-fixed","v":1,"k":["partner"],"l":50,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193631, NULL, 0, false, true, 'consume', 'redis-fixed', '\x7265706561746572', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-fixed","v":1,"k":["repeater"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193632, NULL, 0, false, true, 'consume', 'durable-fixed', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-fixed","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193633, NULL, 0, false, true, 'consume', 'durable-calendar', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-calendar","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193634, NULL, 0, false, true, 'consume', 'durable-sliding', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-sliding","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193635, NULL, 0, false, true, 'consume', 'durable-slices', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-slices","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193636, NULL, 0, false, true, 'consume', 'durable-distinct', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-distinct","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193637, NULL, 0, false, true, 'consume', 'durable-token', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-token","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193638, NULL, 0, false, true, 'record', 'durable-warmup', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-warmup","v":1,"k":["full"],"l":24,"u":3}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193639, NULL, 0, false, true, 'record', 'durable-leaky', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-leaky","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193640, NULL, 0, false, true, 'consume', 'durable-concurrency', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"durable-concurrency","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193641, NULL, 0, false, true, 'consume', 'redis-fixed', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-fixed","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193642, NULL, 0, false, true, 'consume', 'redis-calendar', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-calendar","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193643, NULL, 0, false, true, 'consume', 'redis-sliding', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-sliding","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193644, NULL, 0, false, true, 'consume', 'redis-slices', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-slices","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193645, NULL, 0, false, true, 'consume', 'redis-distinct', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-distinct","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193646, NULL, 0, false, true, 'consume', 'redis-token', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-token","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193647, NULL, 0, false, true, 'record', 'redis-warmup', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-warmup","v":1,"k":["full"],"l":24,"u":3}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193648, NULL, 0, false, true, 'record', 'redis-leaky', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-leaky","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670400000, 2094173703244193649, NULL, 0, false, true, 'consume', 'redis-concurrency', '\x66756c6c', 'first', '{"call":"first"}', '{"marks":[{"p":"redis-concurrency","v":1,"k":["full"],"l":2,"u":1}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193650, NULL, 0, false, true, 'consume', 'durable-fixed', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-fixed","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193651, NULL, 0, false, true, 'consume', 'durable-calendar', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-calendar","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193652, NULL, 0, false, true, 'consume', 'durable-sliding', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-sliding","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193653, NULL, 0, false, true, 'consume', 'durable-slices', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-slices","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193654, NULL, 0, false, true, 'consume', 'durable-distinct', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-distinct","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193655, NULL, 0, false, true, 'consume', 'durable-token', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-token","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193656, NULL, 0, false, true, 'record', 'durable-warmup', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-warmup","v":1,"k":["full"],"l":24,"u":4}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193657, NULL, 0, false, true, 'record', 'durable-leaky', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-leaky","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193658, NULL, 0, false, true, 'consume', 'durable-concurrency', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"durable-concurrency","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193659, NULL, 0, false, true, 'consume', 'redis-fixed', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-fixed","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193660, NULL, 0, false, true, 'consume', 'redis-calendar', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-calendar","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193661, NULL, 0, false, true, 'consume', 'redis-sliding', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-sliding","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193662, NULL, 0, false, true, 'consume', 'redis-slices', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-slices","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193663, NULL, 0, false, true, 'consume', 'redis-distinct', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-distinct","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193664, NULL, 0, false, true, 'consume', 'redis-token', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-token","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193665, NULL, 0, false, true, 'record', 'redis-warmup', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-warmup","v":1,"k":["full"],"l":24,"u":4}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193666, NULL, 0, false, true, 'record', 'redis-leaky', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-leaky","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193667, NULL, 0, false, true, 'consume', 'redis-concurrency', '\x66756c6c', 'second', '{"call":"second"}', '{"marks":[{"p":"redis-concurrency","v":1,"k":["full"],"l":2,"u":2}]}');
INSERT INTO public.decisions VALUES (5680670460000, 2094173703244193668, NULL, 0, false, false, 'consume', 'durable-fixed', '\x66756c6c', 'third', '{"call":"third"}', '{"reason":"limit","retry":86340000,"marks":[{"p":"durable-fixed","v":1,"k":["full"],"l":2,"u":2,"r":true}]}');
INSERT INTO public.exceptions VALUES ('ladder', '\x737472696b657200', 'ladder', 5680670400000, 5681275200000, 0, 0, 0, false, false, 'freqcap', 'strike 1; rung 1 of the ladder', 5680670400000, 1798909236328);
INSERT INTO public.exceptions VALUES ('durable-fixed', '\x706172746e657200', 'override', 5680670400000, 221845392000000, 50, 0, 0, false, false, 'admin', 'a partner', 5680670400000, 1798909236330);
INSERT INTO public.exceptions VALUES ('durable-fixed', '\x7370616d6d657200', 'manual', 5680670400000, 5681275200000, 0, 0, 0, false, false, 'admin', 'spam', 5680670400000, 1798909236335);
INSERT INTO public.exceptions VALUES ('redis-fixed', '\x706172746e657200', 'override', 5680670400000, 221845392000000, 50, 0, 0, false, false, 'admin', 'a partner', 5680670400000, 1798909236339);
INSERT INTO public.exceptions VALUES ('redis-fixed', '\x7370616d6d657200', 'manual', 5680670400000, 5681275200000, 0, 0, 0, false, false, 'admin', 'spam', 5680670400000, 1798909236343);
INSERT INTO public.history VALUES (1, 5680670400000, 'freqcap', 'key', 'create', 'admin', NULL, 'given at start-up', '{"summary":"role admin"}');
INSERT INTO public.history VALUES (2, 5680670400000, 'admin', 'policy', 'create', 'ladder', NULL, '', '{"actions":["ladder"],"version":1,"summary":"Each subject may ladder once per day, counted from the first use; after 1 strike within 1 day comes a ban for 7 days"}');
INSERT INTO public.history VALUES (3, 5680670400000, 'admin', 'policy', 'create', 'durable-fixed', NULL, '', '{"actions":["durable-fixed"],"version":1,"summary":"Each subject may durable-fixed twice per day, counted from the first use; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (4, 5680670400000, 'admin', 'policy', 'create', 'durable-calendar', NULL, '', '{"actions":["durable-calendar"],"version":1,"summary":"Each subject may durable-calendar twice per calendar day in UTC; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (5, 5680670400000, 'admin', 'policy', 'create', 'durable-sliding', NULL, '', '{"actions":["durable-sliding"],"version":1,"summary":"Each subject may durable-sliding twice in any day; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (6, 5680670400000, 'admin', 'policy', 'create', 'durable-slices', NULL, '', '{"actions":["durable-slices"],"version":1,"summary":"Each subject may durable-slices twice in any day, measured in steps of 6 hours; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (7, 5680670400000, 'admin', 'policy', 'create', 'durable-distinct', NULL, '', '{"actions":["durable-distinct"],"version":1,"summary":"Each subject may durable-distinct with 2 different values of attrs.call in any day; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (8, 5680670400000, 'admin', 'policy', 'create', 'durable-token', NULL, '', '{"actions":["durable-token"],"version":1,"summary":"Each subject may durable-token twice per day, refilled evenly; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (9, 5680670400000, 'admin', 'policy', 'create', 'durable-warmup', NULL, '', '{"actions":["durable-warmup"],"version":1,"summary":"Each subject may durable-warmup 24 times per day, after warming up for 4 hours; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (10, 5680670400000, 'admin', 'policy', 'create', 'durable-leaky', NULL, '', '{"actions":["durable-leaky"],"version":1,"summary":"Each subject may durable-leaky twice per day, evenly spaced, with up to 1 waiting; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (11, 5680670400000, 'admin', 'policy', 'create', 'durable-concurrency', NULL, '', '{"actions":["durable-concurrency"],"version":1,"summary":"Each subject may durable-concurrency up to 2 at a time, each held for at most 1 day; usage is stored in the database and survives any loss in Redis"}');
INSERT INTO public.history VALUES (12, 5680670400000, 'admin', 'policy', 'create', 'redis-fixed', NULL, '', '{"actions":["redis-fixed"],"version":1,"summary":"Each subject may redis-fixed twice per day, counted from the first use; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (13, 5680670400000, 'admin', 'policy', 'create', 'redis-calendar', NULL, '', '{"actions":["redis-calendar"],"version":1,"summary":"Each subject may redis-calendar twice per calendar day in UTC; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (14, 5680670400000, 'admin', 'policy', 'create', 'redis-sliding', NULL, '', '{"actions":["redis-sliding"],"version":1,"summary":"Each subject may redis-sliding twice in any day; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (15, 5680670400000, 'admin', 'policy', 'create', 'redis-slices', NULL, '', '{"actions":["redis-slices"],"version":1,"summary":"Each subject may redis-slices twice in any day, measured in steps of 6 hours; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (16, 5680670400000, 'admin', 'policy', 'create', 'redis-distinct', NULL, '', '{"actions":["redis-distinct"],"version":1,"summary":"Each subject may redis-distinct with 2 different values of attrs.call in any day; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (17, 5680670400000, 'admin', 'policy', 'create', 'redis-token', NULL, '', '{"actions":["redis-token"],"version":1,"summary":"Each subject may redis-token twice per day, refilled evenly; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (18, 5680670400000, 'admin', 'policy', 'create', 'redis-warmup', NULL, '', '{"actions":["redis-warmup"],"version":1,"summary":"Each subject may redis-warmup 24 times per day, after warming up for 4 hours; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (19, 5680670400000, 'admin', 'policy', 'create', 'redis-leaky', NULL, '', '{"actions":["redis-leaky"],"version":1,"summary":"Each subject may redis-leaky twice per day, evenly spaced, with up to 1 waiting; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (20, 5680670400000, 'admin', 'policy', 'create', 'redis-concurrency', NULL, '', '{"actions":["redis-concurrency"],"version":1,"summary":"Each subject may redis-concurrency up to 2 at a time, each held for at most 1 day; usage lasts only as long as Redis keeps it"}');
INSERT INTO public.history VALUES (21, 5680670400000, 'freqcap', 'ban', 'start', 'ladder', '\x737472696b657200', 'strike 1; rung 1 of the ladder', '{"actions":["ladder"],"from":5680670400000,"until":5681275200000}');
INSERT INTO public.history VALUES (22, 5680670400000, 'admin', 'override', 'set', 'durable-fixed', '\x706172746e657200', 'a partner', '{"actions":["durable-fixed"],"limit":50,"from":5680670400000,"until":221845392000000}');
INSERT INTO public.history VALUES (23, 5680670400000, 'admin', 'ban', 'set', 'durable-fixed', '\x7370616d6d657200', 'spam', '{"actions":["durable-fixed"],"from":5680670400000,"until":5681275200000}');
INSERT INTO public.history VALUES (24, 5680670400000, 'admin', 'override', 'set', 'redis-fixed', '\x706172746e657200', 'a partner', '{"actions":["redis-fixed"],"limit":50,"from":5680670400000,"until":221845392000000}');
INSERT INTO public.history VALUES (25, 5680670400000, 'admin', 'ban', 'set', 'redis-fixed', '\x7370616d6d657200', 'spam', '{"actions":["redis-fixed"],"from":5680670400000,"until":5681275200000}');
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d63616c656e646172', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d636f6e63757272656e6379', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d64697374696e6374', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d6c65616b79', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d736c69636573', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d736c6964696e67', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d746f6b656e', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x64757261626c652d7761726d7570', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d63616c656e646172', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d636f6e63757272656e6379', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d64697374696e6374', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d6c65616b79', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d736c69636573', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d736c6964696e67', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d746f6b656e', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x66756c6c', '\x72656469732d7761726d7570', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x7265706561746572', '\x64757261626c652d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x6669727374', '\x63616c6c', '\x7265706561746572', '\x72656469732d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d63616c656e646172', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d636f6e63757272656e6379', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d64697374696e6374', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d6c65616b79', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d736c69636573', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d736c6964696e67', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d746f6b656e', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x64757261626c652d7761726d7570', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d63616c656e646172', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d636f6e63757272656e6379', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d64697374696e6374', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d6c65616b79', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d736c69636573', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d736c6964696e67', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d746f6b656e', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7365636f6e64', '\x63616c6c', '\x66756c6c', '\x72656469732d7761726d7570', 5680627200000, 5680627200000);
INSERT INTO public.links VALUES ('\x7468697264', '\x63616c6c', '\x66756c6c', '\x64757261626c652d6669786564', 5680627200000, 5680627200000);
INSERT INTO public.policies VALUES ('ladder', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-fixed', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-calendar', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-sliding', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-slices', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-distinct', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-token', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-warmup', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-leaky', 1, 1798909236321);
INSERT INTO public.policies VALUES ('durable-concurrency', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-fixed', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-calendar', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-sliding', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-slices', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-distinct', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-token', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-warmup', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-leaky', 1, 1798909236321);
INSERT INTO public.policies VALUES ('redis-concurrency', 1, 1798909236321);
INSERT INTO public.policy_versions VALUES ('ladder', 1, 1798909236302, 1798909236302, '{"name":"ladder","action":["ladder"],"limit":1,"per":"1d","algorithm":"fixed","ban":{"after":1,"for":["7d"]}}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-fixed', 1, 1798909236303, 1798909236303, '{"name":"durable-fixed","action":["durable-fixed"],"limit":2,"per":"1d","algorithm":"fixed","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-calendar', 1, 1798909236304, 1798909236304, '{"name":"durable-calendar","action":["durable-calendar"],"limit":2,"per":"1d","algorithm":"calendar","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-sliding', 1, 1798909236305, 1798909236305, '{"name":"durable-sliding","action":["durable-sliding"],"limit":2,"per":"1d","algorithm":"sliding","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-slices', 1, 1798909236306, 1798909236306, '{"name":"durable-slices","action":["durable-slices"],"limit":2,"per":"1d","algorithm":"sliding","slices":4,"durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-distinct', 1, 1798909236307, 1798909236307, '{"name":"durable-distinct","action":["durable-distinct"],"limit":2,"per":"1d","algorithm":"sliding","distinct":"attrs.call","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-token', 1, 1798909236308, 1798909236308, '{"name":"durable-token","action":["durable-token"],"limit":2,"per":"1d","algorithm":"token_bucket","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-warmup', 1, 1798909236309, 1798909236309, '{"name":"durable-warmup","action":["durable-warmup"],"limit":24,"per":"1d","algorithm":"token_bucket","warmup":"4h","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-leaky', 1, 1798909236310, 1798909236310, '{"name":"durable-leaky","action":["durable-leaky"],"limit":2,"per":"1d","algorithm":"leaky_bucket","queue":1,"durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('durable-concurrency', 1, 1798909236311, 1798909236311, '{"name":"durable-concurrency","action":["durable-concurrency"],"limit":2,"per":"1d","algorithm":"concurrency","durable":true}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-fixed', 1, 1798909236312, 1798909236312, '{"name":"redis-fixed","action":["redis-fixed"],"limit":2,"per":"1d","algorithm":"fixed","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-calendar', 1, 1798909236313, 1798909236313, '{"name":"redis-calendar","action":["redis-calendar"],"limit":2,"per":"1d","algorithm":"calendar","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-sliding', 1, 1798909236314, 1798909236314, '{"name":"redis-sliding","action":["redis-sliding"],"limit":2,"per":"1d","algorithm":"sliding","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-slices', 1, 1798909236315, 1798909236315, '{"name":"redis-slices","action":["redis-slices"],"limit":2,"per":"1d","algorithm":"sliding","slices":4,"durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-distinct', 1, 1798909236316, 1798909236316, '{"name":"redis-distinct","action":["redis-distinct"],"limit":2,"per":"1d","algorithm":"sliding","distinct":"attrs.call","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-token', 1, 1798909236317, 1798909236317, '{"name":"redis-token","action":["redis-token"],"limit":2,"per":"1d","algorithm":"token_bucket","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-warmup', 1, 1798909236318, 1798909236318, '{"name":"redis-warmup","action":["redis-warmup"],"limit":24,"per":"1d","algorithm":"token_bucket","warmup":"4h","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-leaky', 1, 1798909236319, 1798909236319, '{"name":"redis-leaky","action":["redis-leaky"],"limit":2,"per":"1d","algorithm":"leaky_bucket","queue":1,"durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.policy_versions VALUES ('redis-concurrency', 1, 1798909236320, 1798909236320, '{"name":"redis-concurrency","action":["redis-concurrency"],"limit":2,"per":"1d","algorithm":"concurrency","durable":false}', false, 'admin', '', 5680670400000);
INSERT INTO public.recorders VALUES (2094173703244193625, 1, 5680670460000);
INSERT INTO public.revision VALUES (1798909236343, 25);
INSERT INTO public.schema_migrations VALUES (4, false);
INSERT INTO public.tallies VALUES (0, 5680670400000, '\x64757261626c652d6669786564', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (0, 5680670400000, '\x6c6164646572', '\x737472696b657200', 1, 5680670400000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d63616c656e646172', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d636f6e63757272656e6379', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d64697374696e6374', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d6669786564', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d6c65616b79', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d736c69636573', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d736c6964696e67', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d746f6b656e', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x64757261626c652d7761726d7570', '\x66756c6c00', 2, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x6c6164646572', '\x737472696b657200', 1, 5680670400000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d63616c656e646172', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d636f6e63757272656e6379', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d64697374696e6374', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d6669786564', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d6c65616b79', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d736c69636573', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d736c6964696e67', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d746f6b656e', '\x66756c6c00', 1, 5680670460000);
INSERT INTO public.tallies VALUES (3, 5680627200000, '\x72656469732d7761726d7570', '\x66756c6c00', 2, 5680670460000);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-fixed', 3, 3, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'durable-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'ladder', 2, 1, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-fixed', 3, 3, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670400000, 'redis-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-fixed', 2, 1, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'durable-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-fixed', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'action', 5680670460000, 'redis-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-fixed', 3, 3, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'durable-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'ladder', 2, 1, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-fixed', 3, 3, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670400000, 'redis-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-fixed', 2, 1, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'durable-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-calendar', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-concurrency', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-distinct', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-fixed', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-leaky', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-slices', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-sliding', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-token', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (60000, 'policy', 5680670460000, 'redis-warmup', 1, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-calendar', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-concurrency', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-distinct', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-fixed', 5, 4, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-leaky', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-slices', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-sliding', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-token', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'durable-warmup', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'ladder', 2, 1, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-calendar', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-concurrency', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-distinct', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-fixed', 4, 4, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-leaky', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-slices', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-sliding', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-token', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'action', 5680670400000, 'redis-warmup', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-calendar', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-concurrency', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-distinct', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-fixed', 5, 4, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-leaky', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-slices', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-sliding', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-token', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'durable-warmup', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'ladder', 2, 1, 1, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-calendar', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-concurrency', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-distinct', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-fixed', 4, 4, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-leaky', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-slices', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-sliding', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-token', 2, 2, 0, 0, 0, 0, 0, 0);
INSERT INTO public.totals VALUES (3600000, 'policy', 5680670400000, 'redis-warmup', 2, 2, 0, 0, 0, 0, 0, 0);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (series, key, at, id);
ALTER TABLE ONLY public.counters
    ADD CONSTRAINT counters_pkey PRIMARY KEY (series, key);
ALTER TABLE ONLY public.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (at, id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (webhook, id);
ALTER TABLE ONLY public.exceptions
    ADD CONSTRAINT exceptions_pkey PRIMARY KEY (policy, key, kind);
ALTER TABLE ONLY public.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_kind_period_key UNIQUE (kind, period);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (value, attribute, subject, action);
ALTER TABLE ONLY public.mentions
    ADD CONSTRAINT mentions_pkey PRIMARY KEY (value, at, id);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.policy_versions
    ADD CONSTRAINT policy_versions_pkey PRIMARY KEY (name, version);
ALTER TABLE ONLY public.recorders
    ADD CONSTRAINT recorders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.samples
    ADD CONSTRAINT samples_pkey PRIMARY KEY (action, form);
ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (kind, at, policy, key);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (grain, kind, at, name);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (name);
CREATE INDEX charges_by_time ON public.charges USING brin (at) WITH (autosummarize='on');
CREATE INDEX decisions_by_subject ON public.decisions USING btree (subject, at);
CREATE INDEX deliveries_due ON public.deliveries USING btree (webhook, next_at) WHERE (state = 'pending'::text);
CREATE INDEX exceptions_by_revision ON public.exceptions USING btree (revision);
CREATE INDEX history_by_kind ON public.history USING btree (kind, id);
CREATE INDEX history_by_name ON public.history USING btree (name, key, id);
CREATE INDEX jobs_by_kind ON public.jobs USING btree (kind, id);
CREATE UNIQUE INDEX jobs_running ON public.jobs USING btree (kind) WHERE ((state = 'running'::text) AND (kind <> 'backtest'::text));
CREATE INDEX links_by_subject ON public.links USING btree (subject);
CREATE INDEX mentions_by_time ON public.mentions USING brin (at);
CREATE INDEX policies_by_revision ON public.policies USING btree (revision);
CREATE INDEX sessions_by_key ON public.sessions USING btree (key_id, ends_at);
