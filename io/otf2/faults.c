/* The names of the faults, and what each means to a user. */
#include "io/otf2/faults.h"

const tsw_fault_kind tsw_otf2_faults[] = {
    [TSW_OTF2_BACKWARDS] =
        {"time_runs_backwards", TSW_REPAIRED,
         "An event is earlier than the one before it; it was moved up to that one"},
    [TSW_OTF2_WILD_TIMESTAMP] = {"wild_timestamp", TSW_REPAIRED,
                                 "A timestamp is far from those around it; its events were given "
                                 "the time of their neighbour"},
    [TSW_OTF2_OUTSIDE_CLOCK] =
        {"event_outside_clock_range", TSW_NOTE,
         "An event lies outside the time that the archive claims to cover; it was kept"},
    [TSW_OTF2_CROSSED] = {"enter_closed_by_outer_leave", TSW_REPAIRED,
                          "A region was still open when its caller was left; it was closed there"},
    [TSW_OTF2_STRAY_LEAVE] = {"leave_without_enter", TSW_REPAIRED,
                              "A region was left that was not open; the event was ignored"},
    [TSW_OTF2_NEVER_LEFT] = {"enter_without_leave", TSW_REPAIRED,
                             "A region was never left; it was closed at its location's last event"},
    [TSW_OTF2_UNDEFINED] =
        {"undefined_reference", TSW_REPAIRED,
         "An event names a region, communicator, rank or metric that is not defined; such a region "
         "is called (undefined region), and the other events were ignored"},
    [TSW_OTF2_OPEN_SEND] =
        {"isend_never_completed", TSW_NOTE,
         "No completion of a non-blocking send was logged; a wait for it cannot be seen"},
    [TSW_OTF2_OPEN_RECEIVE] =
        {"irecv_request_never_completed", TSW_NOTE,
         "No completion of a non-blocking receive was logged; a wait for it cannot be seen"},
    [TSW_OTF2_UNKNOWN_RECORD] =
        {"unknown_otf2_record", TSW_LOST,
         "A record is of a kind that is newer than OTF2 3.2; it was skipped"},
    [TSW_OTF2_WRONG_COUNT] =
        {"location_event_count_wrong", TSW_NOTE,
         "A location has another number of events than its definition states; all were read"},
    [TSW_OTF2_EVENTS_MISSING] =
        {"event_file_missing", TSW_LOST,
         "A location's event file is missing; the other locations were read"},
    [TSW_OTF2_EVENTS_CUT] =
        {"event_file_cut", TSW_LOST,
         "A location's event file ends early; the whole events before the cut were kept"},
    [TSW_OTF2_EVENTS_CORRUPT] =
        {"event_file_corrupt", TSW_LOST,
         "A location's event file is damaged; the events before the damage were kept"},
    [TSW_OTF2_LOCAL_DEFINITIONS] = {"local_definitions_lost", TSW_LOST,
                                    "A location's .def file, which corrects its times and ids, is "
                                    "missing or damaged; its events were left out"},
    [TSW_OTF2_HARMLESS_LOCAL_DEFINITIONS] =
        {"local_definitions_missing", TSW_REPAIRED,
         "A location's .def file is missing or damaged, but the "
         "others are empty; its events were read as they are"},
    [TSW_OTF2_NO_LOCAL_DEFINITIONS] =
        {"all_local_definitions_lost", TSW_LOST,
         "Score-P's .def files for the locations are missing; the events were read as they are, so "
         "times, names and communicators may be wrong"},
    [TSW_OTF2_DEFINITIONS_CUT] =
        {"global_definitions_cut", TSW_LOST,
         "The global definitions are cut or damaged; those before that place were used"},
    [TSW_OTF2_NO_CLOCK] =
        {"clock_undefined", TSW_REPAIRED,
         "The archive does not state its timer's resolution; a tick was taken as a nanosecond"},
    [TSW_OTF2_DUPLICATE] =
        {"duplicate_definition", TSW_NOTE,
         "Two definitions have one id; the first was used, or for a communicator "
         "the one that lists ranks"},
    [TSW_OTF2_NOT_UTF8] = {"string_not_utf8", TSW_NOTE,
                           "A string is not UTF-8; its other bytes are shown as \\xNN"},
};
