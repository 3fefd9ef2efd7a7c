/* A probe names the sender, communicator and tag; the receive that follows has only the length. */
#include "io/otf2/export/matched_probes.h"

#include <string.h>

/* Gives the event another kind and other fields. Its attributes stay. */
static tsw_status replace(tsw_otf2_probes *probes, tsw_otf2_event *event, tsw_otf2_event_kind kind,
                          const uint64_t *fields, size_t count) {
    const size_t attribute_words = event->attribute_count * TSW_OTF2_ATTRIBUTE_WORDS;
    TSW_TRY(TSW_RESERVE(&probes->words, count + attribute_words));
    memcpy(probes->words.items, fields, count * sizeof *fields);
    memcpy(probes->words.items + count, event->fields + event->field_count,
           attribute_words * sizeof *fields);
    *event = (tsw_otf2_event){kind, event->timestamp, probes->words.items, count,
                              event->attribute_count};
    return TSW_OK;
}

tsw_status tsw_otf2_as_plain_receive(tsw_otf2_probes *probes, tsw_otf2_event *event, bool *keep) {
    const uint64_t *fields = event->fields;
    *keep = event->kind < TSW_ON_MpiProbe;
    if (*keep || (event->kind == TSW_ON_MpiProbe && fields[3] == UINT64_MAX))
        return TSW_OK;
    if (event->kind == TSW_ON_MpiProbe) {
        TSW_TRY(tsw_map_set(&probes->by_message, fields[3], (int64_t)probes->envelopes.count));
        return TSW_PUSH(&probes->envelopes, (tsw_otf2_envelope){fields[0], fields[1], fields[2]});
    }
    const tsw_map *known =
        event->kind == TSW_ON_MpiImrecv ? &probes->by_request : &probes->by_message;
    const int64_t probe = tsw_map_get(known, fields[0]);
    *keep = probe >= 0;
    if (probe < 0)
        return TSW_OK;
    if (event->kind == TSW_ON_MpiImrecvRequest) {
        TSW_TRY(tsw_map_set(&probes->by_request, fields[1], probe));
        return replace(probes, event, TSW_ON_MpiIrecvRequest, &fields[1], 1);
    }
    const tsw_otf2_envelope from = probes->envelopes.items[probe];
    const uint64_t receive[] = {from.sender, from.communicator, from.tag, fields[1], fields[0]};
    if (event->kind == TSW_ON_MpiImrecv)
        return replace(probes, event, TSW_ON_MpiIrecv, receive, TSW_COUNT(receive));
    return replace(probes, event, TSW_ON_MpiRecv, receive, TSW_COUNT(receive) - 1);
}

void tsw_otf2_probes_release(tsw_otf2_probes *probes) {
    tsw_free(probes->envelopes.items);
    tsw_map_release(&probes->by_message);
    tsw_map_release(&probes->by_request);
    tsw_free(probes->words.items);
}
