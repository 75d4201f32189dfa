"""A city of three unit squares in a row, with the ids 7, 8 and 9, and its tables."""

import geopandas as gpd
import shapely

SQUARES = gpd.GeoDataFrame(
    {"zone_id": [7, 8, 9]}, geometry=[shapely.box(x, 50, x + 1, 51) for x in (1, 2, 3)], crs=4326
)
POIS = "name,category,lon,lat\na,bar,1.5,50.5\nb,gym,1.5,50.5\nc,bar,3.5,50.5\nd,bar,0,0\n"
POI_COUNTS = [[1, 1], [0, 0], [1, 0]]
TRIPS = "origin,destination,start_time,end_time\n7,8,{},{}\n"
AT_15_AND_16 = {(0, 3, 1, 4): 1}  # origin, its slot, destination, its slot: trips


def trips_of(city):
    entries = city.flows.todok().items()
    return {(*divmod(int(a), city.slots), *divmod(int(b), city.slots)): n for (a, b), n in entries}
