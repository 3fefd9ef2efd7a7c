/* The floor for reading OTF2: libotf2 decodes every event of every location, one location to a
 * thread, and the callbacks do next to nothing. Prints the number of events. */
#include <otf2/otf2.h>

#include <otf2/OTF2_Pthread_Locks.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    OTF2_LocationRef *ids;
    uint64_t count, capacity;
} locations;

static void require(bool done) {
    if (!done)
        exit(EXIT_FAILURE); /* libotf2 has said why */
}

static OTF2_CallbackCode on_location(void *context, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group) {
    locations *all = context;
    (void)name, (void)type, (void)events, (void)group;
    if (all->count < all->capacity)
        all->ids[all->count++] = id;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(OTF2_LocationRef location, OTF2_TimeStamp time,
                                   uint64_t position, void *sum, OTF2_AttributeList *attributes,
                                   OTF2_RegionRef region) {
    (void)location, (void)position, (void)attributes;
    *(uint64_t *)sum += time + region;
    return OTF2_CALLBACK_SUCCESS;
}

static locations list_locations(OTF2_Reader *reader) {
    locations all = {0};
    uint64_t read;
    require(!OTF2_Reader_GetNumberOfLocations(reader, &all.capacity));
    all.ids = calloc(all.capacity + 1, sizeof *all.ids);
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    require(all.ids && definitions && callbacks);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, &all);
    require(!OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &read));
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    return all;
}

static uint64_t read_location(OTF2_Reader *reader, OTF2_LocationRef id,
                              const OTF2_EvtReaderCallbacks *callbacks) {
    uint64_t read, sum = 0;
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, id);
    if (definitions) {
        require(!OTF2_Reader_ReadAllLocalDefinitions(reader, definitions, &read));
        OTF2_Reader_CloseDefReader(reader, definitions);
    }
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
    require(events && !OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, &sum) &&
            !OTF2_Reader_ReadAllLocalEvents(reader, events, &read));
    OTF2_Reader_CloseEvtReader(reader, events);
    return read;
}

int main(int count, char **arguments) {
    const int threads = count == 3 ? (int)strtol(arguments[2], NULL, 10) : 1;
    if (count < 2 || count > 3 || threads < 1) {
        (void)fputs("usage: read-otf2 ANCHOR [THREADS]\n", stderr);
        return 2;
    }
    OTF2_Reader *reader = OTF2_Reader_Open(arguments[1]);
    require(reader && !OTF2_Reader_SetSerialCollectiveCallbacks(reader) &&
            !OTF2_Pthread_Reader_SetLockingCallbacks(reader, NULL));
    const locations all = list_locations(reader);
    for (uint64_t i = 0; i < all.count; i++)
        OTF2_Reader_SelectLocation(reader, all.ids[i]);
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    require(callbacks && !OTF2_Reader_OpenDefFiles(reader) && !OTF2_Reader_OpenEvtFiles(reader));
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_region);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_region);
    uint64_t events = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(+ : events)
    for (uint64_t i = 0; i < all.count; i++)
        events += read_location(reader, all.ids[i], callbacks);
    printf("%" PRIu64 "\n", events);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    OTF2_Reader_Close(reader);
    free(all.ids);
    return EXIT_SUCCESS;
}
