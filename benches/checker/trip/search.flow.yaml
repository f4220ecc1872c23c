flow: Search
nodes:
  flights: {type: start, label: Flights, next: findFlights}
  findFlights:
    type: tool
    name: find_flights
    args:
      destination: ${dictionary.inheritDictionary.city}
      flexible: "{ dictionary.inheritDictionary.cabin == 'business' }"
    next: cheapest
  cheapest:
    type: var
    set:
      best: "{ min(result.offers, key=lambda offer: offer.cost) }"
      dictionary.flight: {airline: "{ best.carrier }", fare: "{ best.cost }"}

  hotels: {type: start, label: Hotels, next: findHotel}
  findHotel:
    type: tool
    name: find_hotel
    args: {city: $<dictionary.inheritDictionary.city>}
    extract:
      - {name: hotel_name, dataType: string, isRequired: true, jsonPath: $.name}
      - {name: nightly, dataType: number, isRequired: true}
      - {name: city_tax, dataType: number, defaultValue: 0}
    next: keepHotel
  keepHotel:
    type: assignment
    pairs:
      hotel: {title: "{{ hotel_name }}", rate: "{{ nightly + city_tax }}"}
