/* Starts the tracing of native events. Both return 0, or a negative errno once they have said why.
 */
#pragma once

/* Events can be recorded after this. It does not call malloc(). */
int api_make_rings(void);

/* That, and the collector. */
int api_start(void);
