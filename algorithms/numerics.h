// Process-wide setup of GSL and OpenBLAS.
#pragma once

// Makes GSL return its errors instead of aborting, and keeps OpenBLAS to the calling thread. Any thread may call it.
void numerics_prepare(void);
