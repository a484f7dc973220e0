// Starting a service in this process.
#pragma once

#include "server/api/service.h"

// service_start, with as many descriptors as we may have, and with SIGINT and SIGTERM kept from its threads.
Service *hosting_start(const ServiceOptions *options, Error *error);
