"""The words of column names, by what they mean, without accents. Add a new word here."""

STATIONS = (
    "station stations dock hub kiosk terminal platform stop estacion estacao stazione parada "
    "fermata haltestelle halte bahnhof gare arret asema pysakki stasjon stacja stanice istasyon "
    "станция 站点 车站 車站 駅 대여소 정류장 정류소"
)

MEANINGS = {
    "origin": "origin orig pickup pick pu start started starting begin from source src departure "
    "depart o home residence checkout origen origem origine partenza salida von quelle abfahrt "
    "abfahrts herkunft wohnort herkomst vertrek van fra fran lahto entry boarding откуда 起点 出发 "
    "出発 出発地 출발 출발지",
    "destination": "destination dest dst dropoff drop do end ended ending stop finish to target "
    "arrival arrive d work workplace return destino destinazione arrivee arrivo llegada nach ziel "
    "ankunft ankunfts arbeitsort bestemming aankomst naar til till palautus exit alighting куда "
    "终点 到达 到着 到着地 도착 도착지",
    "longitude": "longitude lon lng long x easting longitud longitudine 经度 経度 경도",
    "latitude": "latitude lat y northing latitud latitudine 纬度 緯度 위도",
    "geometry": "geometry geom wkt wkb shape polygon boundary point",
    "date": "date day fecha datum 日期 日付 날짜 일자",
    "time": "time datetime timestamp ts dt hour at hora heure ora zeit uhrzeit stunde tijd uur "
    "aika 时间 時間 時刻 日時 시간 일시",
    "zone": "zone region area location loc tract district cell block taz ward zip zipcode geoid "
    "geocode neighborhood neighbourhood community zona distrito barrio bairro quartier bezirk "
    "buurt wijk " + STATIONS.replace(" stop ", " "),
    "id": "id code number numbe num no nr key codigo",
    "serial": "objectid fid gid oid index",
    "name": "name label",
    "category": "category categories cat fclass amenity categoria categorie kategorie",
    "type": "type class kind facility tag offense offence tipo",
    "count": "count counts cnt n trips rides journeys flow flows volume weight pois ridership "
    "viajes viagens viaggi fahrten anzahl aantal",
    "duration": "duration",
    "price": "price prices",
    # Words that say nothing about a column's role.
    "": "trip ride journey poi venue place tpep lpep up off of the centroid coord coords "
    "coordinate local utc main primary census taxi",
}

LOOSE_ENDS = "home residence work workplace return checkout van till entry exit"
"""Words for a trip's end that have other meanings too, and so yield to the plain ones."""

PUBLISHED_NAMES = {
    **{"h_geocode": "home geocode", "w_geocode": "work geocode", "s000": "count"},
    **dict.fromkeys(["dep_time", "deptime", "strttime"], "start time"),
    **dict.fromkeys(["arr_time", "arrtime"], "end time"),
}
"""Names whose meaning only their publisher's layout tells, as in LODES and travel surveys."""

CALENDAR = {
    "year": "year yr yyyy yy ano anno annee jahr jaar vuosi rok yil год 年 년 연도",
    "month": "month mo mm mes mese mois monat maand kuukausi miesiac ay месяц 月 월",
    "day": "day dy dd dia giorno jour tag dag paiva dzien gun день 日 일",
    "hour": "hour hr hh hora ora heure stunde uur tunti godzina saat час 时 時 小时 시",
    "minute": "minute min mi minuto minuut minuutti minuta dakika минута 分 分钟 분",
    "second": "second sec ss segundo secondo seconde sekunde секунда 秒 초",
}
"""The names of the columns of a date that is split, from the longest unit to the shortest."""

TOTALS = (
    "total totals subtotal sum all overall totale totaal totalt gesamt summe insgesamt suma soma "
    "somme ensemble yhteensa razem ogolem celkem toplam всего итого 合计 合計 总计 総数 計 합계 계 "
    "mean average avg promedio moyenne mittelwert 平均 평균"
)

LENGTHS = "distance dist distancia km miles metres meters length seconds minutes hours duration"
NO_COUNTS = (
    f"{LENGTHS} speed fare cost fee tip tips toll tolls age year month week weekday rating rank "
    "score share percent pct rate ratio flag"
)
"""Measures that are never a number of trips or POIs."""

OSM_KEYS = (
    "amenity shop leisure tourism office craft healthcare historic sport emergency "
    "public_transport railway aeroway man_made natural highway landuse building"
)
"""OpenStreetMap's keys that say what a place is, the most telling first."""
